"""The manual keeps up with the product."""

import json
import re
from pathlib import Path

import click
import pytest

from groundbook.cli import main

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FORMAT_PAGES = sorted((ROOT / "docs/formats").glob("*.md"))


def commands(command, words):
    if not isinstance(command, click.Group):
        yield " ".join(words)
        return
    context = click.Context(command)
    for name in command.list_commands(context):
        yield from commands(command.get_command(context, name), [*words, name])


def test_every_setting_is_documented_and_every_documented_one_exists():
    sources = "".join(path.read_text() for path in (ROOT / "groundbook").rglob("*.py"))
    read = set(re.findall(r'(?:\benv\.\w+\(|environ\.get\(|envvar=)\s*"([A-Z_]+)"', sources))
    documented = set(re.findall(r"^\| `([A-Z_]+)`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE))
    assert len(read) > 20
    assert read == documented


def test_every_command_is_documented():
    page = (ROOT / "docs/commands.md").read_text()
    assert [name for name in commands(main, []) if f"| `{name}" not in page] == []


def test_the_committed_openapi_document_is_the_served_one(client):
    served = client.get("/api/v1/openapi.json").json()
    assert served == json.loads((ROOT / "docs/openapi.json").read_text()), (
        "if it is meant, run `make openapi`"
    )


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


@pytest.mark.parametrize("page", PAGES + FORMAT_PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES + FORMAT_PAGES, ids=lambda page: page.name)
def test_links_to_headings_find_them(page):
    links = re.findall(r"\]\(([\w./-]+\.md)?#([^)]+)\)", page.read_text())
    assert [link for link in links if link[1] not in anchors(page.parent / (link[0] or page.name))] == []


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_architecture_page_names_real_files_and_functions():
    page = (ROOT / "docs/architecture.md").read_text()
    paths = re.findall(r"`([\w.]+/[\w./]*)`", page)
    functions = re.findall(r"`(\w+)`\s+in\s+`([\w/]+\.py)`", page)
    assert len(paths) > 40
    assert len(functions) > 5
    assert [path for path in paths if not (ROOT / path).exists()] == []
    assert [name for name, path in functions if f"def {name}(" not in (ROOT / path).read_text()] == []
