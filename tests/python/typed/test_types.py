"""The static types are true: what mypy says of a call is what the call gives."""

import dataclasses
import inspect
import re
import subprocess
import sys
from pathlib import Path
from typing import Any, get_args, get_origin

import numpy as np
import pytest
import typed_calls
from numpy.typing import NDArray

import axisfold as af

ROOT = Path(__file__).parents[3]


def parts_of(result):
    """The arrays and scalars in a result, each by the code that selects it."""
    if dataclasses.is_dataclass(result):
        return {f".{name}": value for name, value in vars(result).items()}
    if isinstance(result, tuple):
        return {f"[{index}]": value for index, value in enumerate(result)}
    return {"": result}


def has_type(value, claimed):
    origin, arguments = get_origin(claimed) or claimed, get_args(claimed)
    if origin in (np.ndarray, NDArray):
        (scalar,) = get_args(arguments[-1]) or arguments[-1:]
        return isinstance(value, np.ndarray) and scalar in (Any, value.dtype.type)
    if origin in (af.Description, af.ClippedStats, af.Regression):
        types = dict(zip(origin.__parameters__, arguments, strict=True))
        return isinstance(value, origin) and all(
            has_type(getattr(value, name), types[variable])
            for name, variable in origin.__annotations__.items()
        )
    if origin is tuple:
        return len(value) == len(arguments) and all(map(has_type, value, arguments))
    return isinstance(value, origin)


@pytest.mark.parametrize("name", [name for name in vars(typed_calls) if name.startswith("case_")])
def test_the_asserted_types_are_those_of_the_results(name, monkeypatch):
    def assert_type(value, claimed):
        assert has_type(value, claimed)

    monkeypatch.setattr(typed_calls, "assert_type", assert_type)
    getattr(typed_calls, name)()


def test_a_wrong_claim_is_noticed():
    x = np.ones((2, 2))
    assert not has_type(af.mean(x), NDArray[Any])
    assert not has_type(af.mean(x, 0), NDArray[np.int64])
    assert not has_type(af.minmax(x), tuple[np.float64, np.integer])
    assert not has_type(af.clipped_stats(x), af.ClippedStats[np.float64, np.float64])


# A program that mypy checks and that is also run. Each of its arrays is passed to every function.
PRELUDE = """
from typing import Any, cast
import numpy as np
from numpy.typing import NDArray
import axisfold as af
doubles: NDArray[np.float64] = np.array([[1.0, 2.0], [3.0, 7.0], [4.0, 5.0]])
unknown: NDArray[Any] = doubles
floats = doubles.astype(np.float32)
integers = doubles.astype(np.int16)
bools = doubles > 2
complexes = doubles.astype(np.complex128)
durations: NDArray[np.timedelta64] = integers.astype("m8[s]")
dates: NDArray[np.datetime64] = integers.astype("M8[s]")
numbers, flags, nested = [1, 2, 4], [True, False], [[1, 2], [3, 7], [4, 5]]
"""
INPUTS = ("doubles", "unknown", "floats", "integers", "bools", "complexes", "durations", "dates")
INPUTS += ("numbers", "flags", "nested")
# Values for the arguments that have no default. `{x}` is the input.
REQUIRED = {"x": "{x}", "y": "{x}", "low": "{x}", "high": "{x}", "q": "0.5", "window": "2"}
REQUIRED |= {"labels": "integers"}
# Values for the keywords that can change a result's type. Any other is passed its default.
CHANGING = {"axis": "0", "keepdims": "True", "over": "af.Groups(integers)", "dtype": "np.float32"}
CHANGING |= {"weights": "doubles", "min_count": "1"}
NOT_OF_AN_ARRAY = {"accelerate", "get_num_threads", "set_num_threads"}
NOT_OF_AN_ARRAY |= {"sync_batch_norm_gather_stats"}
FUNCTIONS = {
    name: each for name, each in vars(af).items() if inspect.isfunction(each) and name[0] != "_"
}


def calls_of(name):
    """One on each input, one with each keyword that matters, and one with all of the others."""
    parameters = inspect.signature(FUNCTIONS[name]).parameters.values()
    required = [REQUIRED[each.name] for each in parameters if each.default is each.empty]
    call = f"af.{name}({', '.join(required)}, {{options}})"
    yield from (call.format(x=x, options="") for x in INPUTS)
    others = []
    for each in parameters:
        if each.name in CHANGING:
            yield call.format(x="integers", options=f"{each.name}={CHANGING[each.name]}")
        elif each.default is not each.empty:
            others.append(f"{each.name}={each.default!r}")
    yield call.format(x="doubles", options=", ".join(others))


def type_of(value):
    if isinstance(value, np.ndarray):
        return f"NDArray[np.{value.dtype.type.__name__}]"
    return f"np.{type(value).__name__}" if isinstance(value, np.generic) else type(value).__name__


def lines_for(name, variables):
    """A variable takes the static type of a result, and must then accept its real type.

    It must also lack a made-up attribute, which `Any` would have.
    """
    for call in calls_of(name):
        try:
            result = eval(call, variables)
        except (TypeError, ValueError):  # Such as the variance of dates.
            continue
        yield f"def _() -> None:\n    result = {call}"
        for index, (selector, part) in enumerate(parts_of(result).items()):
            yield f"    part{index} = result{selector}"
            yield f"    part{index}.made_up  # type: ignore[attr-defined]  # {call}{selector}"
            yield f"    part{index} = cast({type_of(part)}, None)  # {call}{selector}"


# To mypy, a library whose imports are skipped is one that is not installed.
WITHOUT_OPTIONAL_LIBRARIES = """
[mypy]
follow_imports = silent
mypy_path = {root}/python
[mypy-calls]
warn_unused_ignores = True
[mypy-astropy.*,dask.*,ml_dtypes.*,pandas.*,pint.*,torch.*,xarray.*]
follow_imports = skip
follow_imports_for_stubs = True
"""


def test_every_function_has_a_true_type_that_is_not_any(tmp_path):
    variables, program = {}, [PRELUDE]
    exec(PRELUDE, variables)
    for name in sorted(FUNCTIONS.keys() - NOT_OF_AN_ARRAY):
        lines = list(lines_for(name, variables))
        assert lines, f"no call of {name} ran"
        program += lines
    (tmp_path / "calls.py").write_text("\n".join(program))
    (tmp_path / "mypy.ini").write_text(WITHOUT_OPTIONAL_LIBRARIES.format(root=ROOT))
    command = [sys.executable, "-m", "mypy", "calls.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    lines = ["", *"\n".join(program).splitlines()]
    report = re.sub(r"calls.py:(\d+):", lambda at: lines[int(at[1])].strip() + "\n ", done.stdout)
    assert done.returncode == 0, report + done.stderr


@pytest.mark.parametrize("name", sorted(FUNCTIONS))
def test_the_signature_that_help_shows_has_a_result(name):
    assert FUNCTIONS[name].__annotations__["return"] not in (Any, "Any")
