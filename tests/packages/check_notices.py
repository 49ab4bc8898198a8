"""Checks that the installed axisfold carries the notices of what is compiled into it."""

import sys
from importlib.metadata import files

# Words of each copyright line, and of the end of each licence.
WANTED = {
    "highway": ["Google LLC", "END OF TERMS AND CONDITIONS"],
    "nanobind": ["Wenzel Jakob", "POSSIBILITY OF SUCH DAMAGE"],
    "robin_map": ["Thibaut Goetghebuer-Planchon", "OTHER DEALINGS"],
}
if sys.platform == "win32":
    WANTED |= {"zig": ["Zig contributors"], "libcxx": ["LLVM"], "mingw-w64": ["mingw-w64"]}

for library, phrases in WANTED.items():
    paths = [path for path in files("axisfold") if path.parts[1:3] == ("licenses", library)]
    text = " ".join(word for path in paths for word in path.read_text("utf-8").split())
    for phrase in phrases:
        assert phrase in text, f"The notices of {library} lack {phrase!r}: {paths}"
print("ok: the notices of", ", ".join(WANTED))
