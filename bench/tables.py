"""Tables for the terminal and the docs."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [list(header), ["---"] * len(header), *map(list, rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells)


def replace_block(page: Path, name: str, text: str) -> None:
    """Rewrites what stands between the page's `<!-- name -->` and `<!-- end -->` lines."""
    pattern = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    content, found = pattern.subn(lambda match: f"{match[1]}{text}\n{match[2]}", page.read_text())
    if found != 1:
        raise ValueError(f"{page} has {found} blocks named {name}")
    page.write_text(content)
