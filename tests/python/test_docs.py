"""Python examples run, compiled snippets are excerpts of tested files, and links resolve."""

import re
from pathlib import Path

import pytest

import axisfold as af
import axisfold.pandas
import axisfold.torch as aft
import axisfold.xarray

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]


def name_of(page):
    return str(page.relative_to(ROOT))


def blocks(page, languages):
    return re.findall(
        rf"^ *```(?:{languages})\n(.*?)^ *```", page.read_text(), re.DOTALL | re.MULTILINE
    )


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def squeezed(text):
    return " ".join(text.split())


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=name_of)
def test_python_snippets_run(page, run_python, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    program = "\n".join(blocks(page, "python"))
    # The comments beside a print, or right below it, are what it prints. They come in that order.
    printed = squeezed(run_python(program))
    for comments in re.findall(r"^ *print\(.*\)((?:(?:  |\n *)# .*)+)$", program, re.MULTILINE):
        promised = re.sub(r"^ *# ", "", comments, flags=re.MULTILINE)
        _, found, printed = f" {printed} ".partition(f" {squeezed(promised)} ")
        assert found, promised


def test_compiled_snippets_are_excerpts():
    files = [
        path
        for folder in ("examples", "tests", "src")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in (".c", ".h", ".cpp", ".hpp", ".txt", ".sh")
    ]
    sources = [squeezed(path.read_text()) for path in files]
    snippets = [(page, block) for page in PAGES for block in blocks(page, "c|cpp|cmake")]
    assert snippets
    for page, snippet in snippets:
        assert any(squeezed(snippet) in source for source in sources), f"{page.name}:\n{snippet}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_and_make_targets_exist(page):
    text = page.read_text()
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"
    for target in re.findall(r"(?:^|`)make ([a-z-]+)", text, re.MULTILINE):
        assert f"\n{target}:" in (ROOT / "Makefile").read_text(), target


def test_the_api_pages_have_every_public_name():
    pages = "".join(page.read_text() for page in (ROOT / "docs" / "api").glob("*.md"))
    public = {
        f"{package.__name__}.{name}"
        for package in (af, aft, axisfold.pandas, axisfold.xarray)
        for name, value in vars(package).items()
        if callable(value) and name[0] != "_" and value.__module__.startswith("axisfold")
    }
    assert len(public) > 100
    assert public - set(re.findall(r"^::: (.*)", pages, re.MULTILINE)) == set()


def test_the_table_of_names_has_only_ours():
    table = (ROOT / "README.md").read_text().split("## From other libraries")[1].split("\n## ")[0]
    first_column = " ".join(re.findall(r"^\| ([^|]*)", table, re.MULTILINE))
    names = re.findall(r"`(?:over=)?(\w+)", first_column)
    assert len(names) > 40
    assert [name for name in names if not hasattr(af, name)] == []
