"""usage: python tools/host-tests HOST [PATH ...] [pytest's options]

Runs the tests that came in the wheel of numpy, pandas or xarray, without and with
`accelerate(min_size=0)`, and fails if an outcome differs for no listed cause.

HOST.toml, beside this file, has `paths` within the package, `options` for pytest, and
`[[differences]]`, each with its `tests` (in which * stands for anything) and their `cause`.
A PATH that is given takes the place of `paths`.
"""

import hashlib
import importlib.metadata
import importlib.util
import json
import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import takewhile
from pathlib import Path
from typing import Any

import tomllib

HERE = Path(__file__).resolve().parent
CACHE = HERE.parents[1] / "build" / "host-tests"


def run_pytest(package: Path, arguments: list[str]) -> dict[str, Any]:
    search = [str(HERE), *filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))]
    # With the same hashes, sets give tests the same names in both runs.
    settings = {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, search)), "PYTHONHASHSEED": "0"}
    # The host's own settings if it ships them, and never ours.
    own = package / "pyproject.toml"
    with tempfile.TemporaryDirectory() as folder:
        outcomes = Path(folder) / "outcomes.json"
        command = [sys.executable, "-m", "pytest", "-c", str(own) if own.exists() else os.devnull]
        command += [f"--rootdir={package}", f"--confcutdir={package}", "-p", "no:cacheprovider"]
        command += ["-p", "host_outcomes", f"--outcomes={outcomes}", "--hypothesis-seed=0"]
        command += ["-qq", "--tb=no", "-rN", "--disable-warnings"]
        command += ["--continue-on-collection-errors", *arguments]
        status = subprocess.run(command, cwd=folder, env=os.environ | settings).returncode
        if status not in (0, 1) or not outcomes.exists():
            sys.exit(f"pytest ended with status {status}")
        return dict(json.loads(outcomes.read_text()))


def plain_outcomes(package: Path, arguments: list[str]) -> dict[str, str]:
    """They depend only on the arguments and on what is installed, so they are kept."""
    installed = sorted(f"{each.name} {each.version}" for each in importlib.metadata.distributions())
    key = hashlib.sha256(repr((sys.version, installed, arguments)).encode()).hexdigest()[:16]
    kept = CACHE / f"{package.name}-{key}.json"
    if not kept.exists():
        outcomes = run_pytest(package, arguments)["outcomes"]
        CACHE.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(outcomes))
    return dict(json.loads(kept.read_text()))


def cause_of(test: str, differences: list[dict[str, Any]]) -> str | None:
    for difference in differences:
        for pattern in difference["tests"]:
            if re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), test, re.DOTALL):
                return str(difference["cause"])
    return None


def compare(host: str, plain: dict[str, str], ours: dict[str, Any], differences: list[Any]) -> int:
    """Prints the findings, and gives the exit status."""
    print(ours["report"])
    outcomes = ours["outcomes"]
    causes: dict[str | None, list[str]] = {}
    for test in sorted(plain.keys() | outcomes.keys()):
        if plain.get(test) != outcomes.get(test):
            causes.setdefault(cause_of(test, differences), []).append(test)
    for cause, tests in causes.items():
        print(f"\n{len(tests)} differ: {cause or 'NO CAUSE IS LISTED'}")
        for test in tests:
            print(f"  {test}: {plain.get(test, 'absent')} -> {outcomes.get(test, 'absent')}")
            if cause is None and test in ours["messages"]:
                print("     ", " ".join(ours["messages"][test].split())[:300])
    print(f"\n{host} {importlib.metadata.version(host)}")
    for title, each in (("as it is", plain), ("accelerated", outcomes)):
        counts = Counter(each.values()).most_common()
        print(f"{title}: " + ", ".join(f"{count} {outcome}" for outcome, count in counts))
    served = sum(count for name, count in ours["served"].items() if name.startswith(f"{host}."))
    unexplained = len(causes.get(None, []))
    print(f"{served} calls of {host} reached the engine")
    print(f"{sum(map(len, causes.values()))} outcomes differ, {unexplained} for no listed cause")
    return 1 if unexplained or not served else 0


def main(host: str = "", *extra: str) -> int:
    spec = importlib.util.find_spec(host) if (HERE / f"{host}.toml").exists() else None
    if spec is None or spec.origin is None:
        sys.exit(__doc__)
    package = Path(spec.origin).parent
    listed = tomllib.loads((HERE / f"{host}.toml").read_text())
    paths = list(takewhile(lambda each: not each.startswith("-"), extra))
    arguments = [f"{package}/{path}" for path in paths or listed["paths"]]
    arguments += [*listed.get("options", []), *extra[len(paths) :]]
    plain = plain_outcomes(package, arguments)
    ours = run_pytest(package, [*arguments, "--accelerate"])
    return compare(host, plain, ours, listed.get("differences", []))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
