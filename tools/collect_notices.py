"""usage: collect_notices.py DESTINATION HIGHWAY_HEADERS COMPILER

Copies the notices of the libraries that are compiled into the Python module, from their sources.
"""

import re
import sys
from importlib.metadata import files
from pathlib import Path

Notice = tuple[str, str]  # A file's name and its text.


def read(path: Path) -> Notice:
    return path.name, path.read_text(encoding="utf-8")


def opening_comment(header: Path) -> Notice:
    comment = re.match(r"(//[^\n]*\n)+|/\*.*?\*/\n", read(header)[1], re.DOTALL)
    if comment is None or "Copyright" not in comment[0]:
        sys.exit(f"{header} does not open with a copyright notice")
    return "NOTICE", comment[0]


def packaged(package: str, ending: str) -> Path:
    """The file of a Python package whose path ends so."""
    for file in files(package) or []:
        if file.match(ending):
            return Path(str(file.locate()))
    sys.exit(f"The package {package} has no {ending}")


def highway(headers: Path) -> list[Notice]:
    texts = [read(header)[1] for header in headers.glob("hwy/**/*.h")]
    holders = {line for text in texts for line in re.findall(r"(?m)^// (Copyright .*\n)", text)}
    # An installed Highway has no licence file. Its headers name the Apache License 2.0, whose text
    # is in a package that every build has.
    licences = [*headers.glob("LICENSE*")] or [packaged("packaging", "LICENSE.APACHE")]
    return [
        opening_comment(headers / "hwy/highway.h"),
        ("COPYRIGHT", "".join(sorted(holders))),
        *map(read, licences),
    ]


def notices(highway_headers: Path, compiler: Path) -> dict[str, list[Notice]]:
    found = {
        "highway": highway(highway_headers),
        "nanobind": [read(packaged("nanobind", "LICENSE"))],
        "robin_map": [opening_comment(packaged("nanobind", "tsl/robin_map.h"))],
    }
    if compiler.stem == "python-zig":  # It links its run-time libraries statically.
        found["zig"] = [read(packaged("ziglang", "ziglang/LICENSE"))]
        found["libcxx"] = [read(packaged("ziglang", "libcxx/LICENSE.TXT"))]
        found["mingw-w64"] = [read(packaged("ziglang", "mingw/COPYING"))]
    return found


def main(destination: Path, highway_headers: Path, compiler: Path) -> None:
    for library, texts in notices(highway_headers, compiler).items():
        (destination / library).mkdir(parents=True, exist_ok=True)
        for name, text in texts:
            (destination / library / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
