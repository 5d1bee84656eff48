"""`prefixlint rule`."""

import click

from prefixlint.catalogue import find_rule, rules


@click.command()
@click.argument("code", required=False)
@click.option("--all", "every_page", is_flag=True, help="Print every rule's page.")
def rule(code: str | None, every_page: bool) -> None:
    """Print a rule's page, by code or name. Without one, list the rules."""
    if code:
        click.echo(find_rule(code).page, nl=False)
    elif every_page:
        click.echo("\n".join(each.page for each in rules().values()), nl=False)
    else:
        for each in rules().values():
            click.echo(f"{each.code}  {each.name}")
