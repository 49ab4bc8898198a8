"""The code keeps to the table in docs/architecture.md, and every face to the operator table."""

import re
from pathlib import Path

import pytest

import axisfold as af
from axisfold import _core

ROOT = Path(__file__).parents[2]
SUFFIXES = {".c", ".h", ".cpp", ".hpp"}


def allowed_uses():
    """For each folder of the table, the paths that its files may include."""
    text = (ROOT / "docs" / "architecture.md").read_text()
    table = text.split("## Folders")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `([^`]+)` \|.*\|([^|]*)\|$", table, re.MULTILINE)
    return {folder: re.findall(r"`([^`]+)`", uses) for folder, uses in rows}


def folder_of(path, folders):
    """The deepest listed folder that holds it."""
    return max((folder for folder in folders if path.startswith(folder)), key=len, default=None)


def included_by(source):
    """The project's own headers. Any other is a library's."""
    for name in re.findall(r'^\s*#\s*include ["<](.+)[">]', source.read_text(), re.MULTILINE):
        for base in (source.parent, ROOT / "src", ROOT / "include"):
            if (base / name).is_file():
                yield (base / name).resolve().relative_to(ROOT.resolve()).as_posix()
                break


def violations(uses):
    sources = [
        path
        for top in ("include", "src", "python")
        for path in (ROOT / top).rglob("*")
        if path.suffix in SUFFIXES
    ]
    found = []
    for source in sources:
        name = source.relative_to(ROOT).as_posix()
        folder = folder_of(name, uses)
        assert folder is not None, f"{name} is in no folder of the table"
        for header in included_by(source):
            allowed = {folder, "include/", *uses[folder]}
            if header not in allowed and folder_of(header, uses) not in allowed:
                found.append(f"{name} includes {header}")
    return found


def test_each_folder_uses_only_what_the_table_allows():
    assert violations(allowed_uses()) == []


def test_the_table_allows_nothing_that_is_not_used():
    uses = allowed_uses()
    for folder, allowed in uses.items():
        for each in allowed:
            fewer = uses | {folder: [other for other in allowed if other != each]}
            assert violations(fewer), f"{folder} does not use {each}"


def test_only_the_api_reaches_into_the_cpu_engine():
    for folder, allowed in allowed_uses().items():
        if not folder.startswith(("src/cpu/", "src/api/")):
            assert not [each for each in allowed if each.startswith("src/cpu/")], folder


@pytest.mark.parametrize("name", _core.operators())
def test_each_operator_has_its_functions(name):
    assert getattr(af, name).__name__ == name
    assert f"void {name}(" in (ROOT / "include" / "axisfold" / "reductions.hpp").read_text()
