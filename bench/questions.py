"""The group-by questions of db-benchmark, beside DuckDB and polars.

All three start from one table in memory, whose text keys are categories, and end with the keys
and the statistics of each group. We have no call for its eighth question, the top two of a group.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from contenders import Array, Call
from tables import table
from timing import Arena, Contender, geometric_mean
from tqdm import tqdm
from workloads import Workload

ROWS, FEW, MANY = 10**7, 100, 10**5
TEXT_KEYS = ("id1", "id2", "id3")
ROUNDS = 7


@dataclass(frozen=True)
class Question:
    keys: tuple[str, ...]
    sql: str
    polars: Callable[[Any], list[Any]]  # From the module.
    # From the module, the table and `over=`. The functions skip nulls, as the others' do.
    axisfold: Callable[..., list[Any]]


def _each(keys: str, *asked: tuple[str, str]) -> Question:
    """Pairs of a statistic and a column."""
    sql = {"mean": "avg", "std": "stddev"}
    options: dict[str, Any] = {"std": {"ddof": 1}}
    return Question(
        tuple(keys.split()),
        ", ".join(f"{sql.get(name, name)}({column})" for name, column in asked),
        lambda pl: [getattr(pl.col(c), name)().alias(f"{name} {c}") for name, c in asked],
        lambda af, x, over: [
            getattr(af, f"nan{name}")(x[column], over=over, **options.get(name, {}))
            for name, column in asked
        ],
    )


QUESTIONS = {
    "1. Sum, 100 groups": _each("id1", ("sum", "v1")),
    "2. Sum, two keys": _each("id1 id2", ("sum", "v1")),
    "3. Sum and mean, 100,000 groups": _each("id3", ("sum", "v1"), ("mean", "v3")),
    "4. Three means, 100 groups": _each("id4", ("mean", "v1"), ("mean", "v2"), ("mean", "v3")),
    "5. Three sums, 100,000 groups": _each("id6", ("sum", "v1"), ("sum", "v2"), ("sum", "v3")),
    "6. Median and deviation, two keys": _each("id4 id5", ("median", "v3"), ("std", "v3")),
    "7. Range, 100,000 groups": Question(
        ("id3",),
        "max(v1) - min(v2)",
        lambda pl: [pl.max("v1") - pl.min("v2")],
        lambda af, x, over: [af.nanmax(x["v1"], over=over) - af.nanmin(x["v2"], over=over)],
    ),
    "9. R², two keys": Question(
        ("id2", "id4"),
        "corr(v1, v2) ** 2",
        lambda pl: [pl.corr("v1", "v2") ** 2],
        lambda af, x, over: [af.corr(x["v1"], x["v2"], over=over) ** 2],
    ),
    "10. Sum and count, six keys": _each("id1 id2 id3 id4 id5 id6", ("sum", "v3"), ("count", "v1")),
}


@cache
def make_table(rows: int = ROWS) -> Any:
    """Uniform and unsorted, with no nulls: db-benchmark's G1_1e7_1e2_0_0."""
    import polars as pl

    rng = np.random.default_rng(0)
    sizes = {"id1": FEW, "id2": FEW, "id3": MANY, "id4": FEW, "id5": FEW, "id6": MANY}
    columns: dict[str, Array] = {
        name: rng.integers(1, size + 1, rows, np.int32)
        for name, size in (sizes | {"v1": 5, "v2": 15}).items()
    }
    frame = pl.DataFrame(columns | {"v3": rng.uniform(0, 100, rows).round(6)})
    digits = {
        key: pl.col(key).cast(pl.String).str.zfill(10 if key == "id3" else 3) for key in TEXT_KEYS
    }
    return frame.with_columns(
        **{k: ("id" + v).cast(pl.Categorical) for k, v in digits.items()}
    ).rechunk()


@cache
def _database() -> Any:
    import duckdb

    connection = duckdb.connect()
    connection.register("given", make_table().to_arrow())
    for key in TEXT_KEYS:
        connection.execute(f"CREATE TYPE {key}s AS ENUM (SELECT DISTINCT {key}::TEXT FROM given)")
    cast = ", ".join(f"{key}::TEXT::{key}s AS {key}" for key in TEXT_KEYS)
    connection.execute(f"CREATE TABLE x AS SELECT * REPLACE ({cast}) FROM given")
    return connection


def _with_duckdb(question: Question) -> Call:
    keys = ", ".join(question.keys)
    query = f"SELECT {keys}, {question.sql} FROM x GROUP BY {keys}"
    return partial(_database().execute, f"CREATE OR REPLACE TEMP TABLE answer AS {query}")


def _with_polars(question: Question, frame: Any) -> Call:
    import polars as pl

    return frame.lazy().group_by(question.keys).agg(question.polars(pl)).collect  # type: ignore[no-any-return]


def _with_axisfold(question: Question, frame: Any) -> list[Any]:
    import axisfold as af

    groups = af.Groups(*(frame[key] for key in question.keys))
    return [*groups.keys, *question.axisfold(af, frame, groups)]


def check(question: Question, frame: Any) -> None:
    """Our keys and values are polars', sorted."""
    theirs = _with_polars(question, frame)().sort(question.keys)
    for ours, column in zip(_with_axisfold(question, frame), theirs, strict=True):
        if column.dtype.is_float():
            np.testing.assert_allclose(ours, column.to_numpy(), rtol=1e-9, atol=1e-12)
        else:
            np.testing.assert_array_equal(ours, column.to_numpy())


def _prepare(library: str, work: Workload, _x: Array) -> Call:
    question = QUESTIONS[work.op]
    if library == "DuckDB":
        return _with_duckdb(question)
    if library == "polars":
        return _with_polars(question, make_table())
    check(question, make_table())
    return partial(_with_axisfold, question, make_table())


def run(match: str = "") -> str:
    libraries = ("axisfold", "DuckDB", "polars")
    rows, gains = [], []
    with Arena({name: Contender(partial(_prepare, name)) for name in libraries}) as arena:
        for name in tqdm([n for n in QUESTIONS if re.search(match, n)], "questions", leave=False):
            work = Workload(name, "bool", (1,), ())
            ours, *theirs = arena.time_each(dict.fromkeys(libraries, work), ROUNDS).values()
            gains.append(min(theirs) / ours)
            rows.append([name, *(f"{s * 1e3:,.0f}" for s in (ours, *theirs)), f"{gains[-1]:.1f}x"])
    rows.append(["Geometric mean", "", "", "", f"{geometric_mean(gains):.1f}x"])
    return table(["Question", *(f"{name} (ms)" for name in libraries), "Speed-up"], rows)
