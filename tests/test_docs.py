"""The output that the docs show is what the commands print, and their links lead somewhere."""

import re

import pytest
from support import REPOSITORY, Project

PAGES = [REPOSITORY / "README.md", *sorted(REPOSITORY.glob("docs/*.md"))]
PAGES += sorted(REPOSITORY.glob("rules/*.md"))


@pytest.mark.parametrize(
    ("page", "command"), [("README.md", "check"), ("docs/explain.md", "explain")]
)
def test_the_output_shown_is_real(page, command):
    repository = Project(REPOSITORY)
    printed = repository.run(command, "--no-cache", "examples/helpdesk").stdout
    assert "examples/helpdesk/agent.py" in printed and printed in repository.read(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), flags=re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
