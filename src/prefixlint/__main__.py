"""`python -m prefixlint`."""

from prefixlint.cli.main import main

if __name__ == "__main__":
    main(prog_name="prefixlint")
