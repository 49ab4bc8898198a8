"""MkDocs' hooks. The pages are written to be read in the repository, and these fit them to a site.

A link may leave docs/, for the changelog or an example. The site gets a page for each such target.
"""

import os
import re
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
LINK = re.compile(r"(?<=\]\()(?!https?:)[^)#]+")
LONG_TABLE = re.compile(r"(?:^\|.*\n){17,}", re.MULTILINE)
LANGUAGES = {".h": "c", ".hpp": "cpp", ".txt": "cmake"}


def _place_of(path: Path) -> str:
    """Where a file or a folder of the repository stands in the site."""
    if path.is_relative_to(DOCS):
        return path.relative_to(DOCS).as_posix()
    name = path.relative_to(ROOT).as_posix()
    return name if path.suffix == ".md" else f"source/{name}.md"


def _listing(path: Path) -> str:
    text = f"---\nsearch: {{exclude: true}}\n---\n# {path.relative_to(ROOT)}\n"
    for file in sorted(filter(Path.is_file, path.iterdir())) if path.is_dir() else [path]:
        language = LANGUAGES.get(file.suffix, file.suffix[1:])
        text += f"\n## {file.name}\n" if path.is_dir() else ""
        text += f"\n````{language}\n{file.read_text()}````\n"
    return text


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = [*DOCS.rglob("*.md"), ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md"]
    links = {(p.parent / link).resolve() for p in pages for link in LINK.findall(p.read_text())}
    for path in sorted(links):
        if path.exists() and not path.is_relative_to(DOCS):
            text = path.read_text() if path.suffix == ".md" else _listing(path)
            files.append(File.generated(config, _place_of(path), content=text))
    return files


def _folded(table: re.Match[str]) -> str:
    rows = table[0].count("\n") - 2
    return f"<details markdown><summary>All {rows} rows</summary>\n\n{table[0]}\n</details>\n"


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    place = Path(page.file.src_uri)
    if place.parts[0] == "source":
        return markdown
    if place.name == "benchmarks.md":
        markdown = LONG_TABLE.sub(_folded, re.sub(r"<!--.*-->", "", markdown))
    folder = ((ROOT if page.file.generated_by else DOCS) / place).parent

    def relinked(link: re.Match[str]) -> str:
        return os.path.relpath(_place_of((folder / link[0]).resolve()), place.parent)

    return LINK.sub(relinked, markdown)


def on_page_content(html: str, **_: Any) -> str:
    return re.sub(r"\b(2|10)\^([-±]?\d+)", r"\1<sup>\2</sup>", html)
