"""Runs clang-tidy on the project's part of a build."""

import json
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Clang cannot read the header that GCC has precompiled, and does not know GCC's optimiser passes.
GCC_ONLY = re.compile(
    r"-include \S*cmake_pch\S*| -f(no-(predictive|split|thread|tree|ipa)|ira|stack-reuse)[-=]\S+"
)


def main() -> int:
    entries = json.loads((Path(sys.argv[1]) / "compile_commands.json").read_text())
    # Kernels are compiled for several instruction sets. Any one of those commands will do.
    commands = {
        entry["file"]: entry | {"command": GCC_ONLY.sub("", entry["command"])}
        for entry in entries
        if "nanobind-static" not in entry["command"] and "cmake_pch" not in entry["file"]
    }
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(os.cpu_count()) as pool:
        (Path(database) / "compile_commands.json").write_text(json.dumps(list(commands.values())))

        def passes(file: str) -> bool:
            # The commands are GCC's, whose own warnings the build has already applied.
            command = ["clang-tidy-19", "--quiet", "--extra-arg=-w", "-p", database, file]
            command += [f"--config-file={ROOT / '.clang-tidy'}"]
            done = subprocess.run(command, capture_output=True, text=True, check=False)
            if done.returncode:
                print(done.stdout, done.stderr, flush=True)
            return done.returncode == 0

        results = list(pool.map(passes, commands))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if results and all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
