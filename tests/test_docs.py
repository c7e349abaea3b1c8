import re
from pathlib import Path

import pytest

import representer as rp
from representer.cli.process import command_line
from tests.samples import loans

ROOT = Path(__file__).parents[1]
CODE = re.compile(r"```python\n(.*?)```", re.DOTALL)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if CODE.search(page.read_text())], ids=lambda page: page.name
)
def test_the_code_in_the_manual_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loans(400).to_csv("loans.csv", index=False)
    exec("\n".join(CODE.findall(page.read_text())), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_every_public_name_and_every_flag_is_in_the_manual():
    assert [
        name for name in rp.__all__ if f"`{name}`" not in (ROOT / "docs" / "api.md").read_text()
    ] == []
    manual = "".join(page.read_text() for page in PAGES)
    options = (option for command in command_line.commands.values() for option in command.params)
    assert [
        o.opts
        for o in options
        if o.opts[0][0] == "-" and not any(flag in manual for flag in o.opts)
    ] == []
