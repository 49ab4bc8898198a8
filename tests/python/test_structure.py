"""The code keeps to the table of folders in the manual, and every face to the operator table."""

import functools
import graphlib
import re
from pathlib import Path

import pytest

import axisfold as af
from axisfold import _core

ROOT = Path(__file__).parents[2]
SUFFIXES = {".c", ".h", ".cpp", ".hpp"}


def allowed_uses():
    """For each folder of the table, the paths that its files may include."""
    text = (ROOT / "docs" / "internals" / "architecture.md").read_text()
    table = text.split("## Folders")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `([^`]+)` \|.*\|([^|]*)\|$", table, re.MULTILINE)
    return {folder: re.findall(r"`([^`]+)`", uses) for folder, uses in rows}


def folder_of(path, folders):
    """The deepest listed folder that holds it."""
    return max((folder for folder in folders if path.startswith(folder)), key=len, default=None)


@functools.cache
def included_by(source):
    """The project's own headers. Any other is a library's."""
    headers = []
    for name in re.findall(r'^\s*#\s*include ["<](.+)[">]', source.read_text(), re.MULTILINE):
        for base in (source.parent, ROOT / "src", ROOT / "include"):
            if (base / name).is_file():
                headers.append((base / name).resolve().relative_to(ROOT.resolve()).as_posix())
                break
    return tuple(headers)


def sources_under(*patterns):
    return [path for each in patterns for path in ROOT.glob(each) if path.suffix in SUFFIXES]


def reached_from(source):
    """Every header of the project that compiling it reads, with one file that includes it."""
    includers = {}
    waiting = [source.relative_to(ROOT).as_posix()]
    while waiting:
        name = waiting.pop()
        for header in set(included_by(ROOT / name)) - includers.keys():
            includers[header] = name
            waiting.append(header)
    return includers


def circle_in(graph):
    """Some circle of a graph from each node to those that it uses, or None."""
    try:
        graphlib.TopologicalSorter({node: set(graph[node]) - {node} for node in graph}).prepare()
    except graphlib.CycleError as error:
        return error.args[1]
    return None


def graph_of_rows(uses):
    """A header that a row names is a node of its own, which uses only what it includes."""
    headers = {each for allowed in uses.values() for each in allowed if not each.endswith("/")}
    graph = dict(uses)
    while headers - graph.keys():
        header = min(headers - graph.keys())
        graph[header] = list(included_by(ROOT / header))
        headers.update(graph[header])
    return graph


def graph_of_top_folders(uses):
    """Each folder of src/ is one node, together with all that it holds."""

    def top(path):
        return "/".join(path.split("/")[: 2 if path.startswith("src/") else 1])

    graph = {}
    for folder, allowed in uses.items():
        graph.setdefault(top(folder), set()).update(map(top, allowed))
    return graph


def violations(uses):
    found = []
    for source in sources_under("include/**/*", "src/**/*", "python/**/*"):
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


@pytest.mark.parametrize("graph_of", [graph_of_rows, graph_of_top_folders])
def test_the_table_has_no_circle(graph_of):
    uses = allowed_uses()
    assert circle_in(graph_of(uses)) is None
    assert "src/core" in str(circle_in(graph_of(uses | {"src/core/": ["src/api/"]})))


def test_no_run_time_threshold_is_compiled_into_the_vector_kernels():
    build = (ROOT / "src" / "cpu" / "CMakeLists.txt").read_text()
    patterns = re.search(r"GLOB vector_sources CONFIGURE_DEPENDS ([^)]+)\)", build)[1].split()
    sources = sources_under(*(f"src/cpu/{pattern}" for pattern in patterns))
    assert sources
    found = {
        f"{includer} includes {header}"
        for source in sources
        for header, includer in reached_from(source).items()
        if header.endswith("/tuning.hpp")
    }
    assert found == set()


def test_only_the_api_reaches_into_the_cpu_engine():
    for folder, allowed in allowed_uses().items():
        if not folder.startswith(("src/cpu/", "src/api/")):
            assert not [each for each in allowed if each.startswith("src/cpu/")], folder


@pytest.mark.parametrize("name", _core.operators())
def test_each_operator_has_its_functions(name):
    assert getattr(af, name).__name__ == name
    assert f"void {name}(" in (ROOT / "include" / "axisfold" / "reductions.hpp").read_text()
