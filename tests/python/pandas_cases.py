"""Random frames, and random expressions on them, in which X stands for the frame or its `.af`."""

import numpy as np
import pandas as pd

COMMON = ["float64", "float64", "int64", "float32"]
RARE = ["int8", "uint16", "uint64", "bool", "Float64", "Float32", "Int64", "Int8", "boolean"]
RARE += ["double[pyarrow]", "int32[pyarrow]", "datetime", "string", "category"]
MOMENTS = ["sum", "prod", "mean", "var", "std", "sem", "min", "max", "median", "skew", "kurt"]
CUMULATIVE = ["cumsum", "cumprod", "cummin", "cummax"]
NAMES = ["sum", "mean", "std", "min", "max", "median", "count"]
INTERPOLATIONS = ["linear", "lower", "higher", "midpoint", "nearest"]
RANKS = {"ascending": [False], "pct": [True], "method": ["min", "max", "dense", "first"]}
NA_OPTIONS = {"na_option": ["top", "bottom"]}
SKIPNA, AXIS, ONLY = {"skipna": [False]}, {"axis": [0, 1, "columns"]}, {"numeric_only": [True]}


class Case:
    """`names` has the objects that `expression` uses: `df`, `s`, `other` and so on."""

    def __init__(self, seed, family):
        self.rng = rng = np.random.default_rng([seed, FAMILIES.index(family)])
        self.rows = self.pick([1, 2, 5, 12, 30, 30, 60, 60])
        self.is_common = rng.random() < 0.5
        self.has_infinities = rng.random() < 0.1
        steps = np.cumsum(rng.integers(int(rng.random() < 0.7), 4, self.rows))
        self.times = pd.to_datetime(steps + 20_000 * 24, unit="h").as_unit(self.pick(["s", "ns"]))
        self.times = self.times.tz_localize(self.pick([None, "UTC"]))
        dtypes = [self.dtype() for _ in range(self.pick([1, 3, 4]))]
        dtypes = [dtypes[0]] * len(dtypes) if rng.random() < 0.4 else dtypes
        self.df = self.frame(dtypes, self.index(family))
        self.is_series = rng.random() < 0.35
        self.names = {"np": np, "pd": pd, "times": self.times}
        self.names["other"] = self.frame(dtypes, self.df.index)
        self.expression = getattr(self, family)()
        self.obj = self.df["a"] if self.is_series else self.df
        if rng.random() < 0.3:
            self.obj.attrs = {"unit": "kW"}

    def __str__(self):
        return f"{self.expression}\n{self.obj.dtypes}\n{self.obj.head(12)}"

    def pick(self, choices):
        return choices[self.rng.integers(len(choices))]

    def dtype(self):
        return self.pick(COMMON if self.is_common or self.rng.random() < 0.3 else RARE)

    def column(self, dtype):
        rng, rows = self.rng, self.rows
        gaps = rng.random(rows) < self.pick([0, 0, 0.2, 0.2, 0.7, 1])
        if dtype in ("datetime", "string", "category"):
            values = pd.Series(rng.permutation(self.times) if dtype == "datetime" else range(rows))
            return values.astype(values.dtype if dtype == "datetime" else dtype).mask(gaps).array
        kind = pd.api.types.pandas_dtype(dtype).kind
        if kind == "f":
            values = rng.normal(1, 2, rows)
            values[rng.integers(rows)] = values[0]  # A tie.
            if self.has_infinities:
                values[rng.integers(rows)] = self.pick([np.inf, -np.inf])
        else:
            values = rng.permutation(100)[:rows] - (40 if kind == "i" else 0)
            values = values % 2 if kind == "b" else values
        column = pd.Series(values).astype(dtype)
        can_miss = kind == "f" or not isinstance(column.dtype, np.dtype)
        return (column.mask(gaps) if can_miss else column).array

    def frame(self, dtypes, index):
        columns = {name: self.column(dtype) for name, dtype in zip("abcd", dtypes, strict=False)}
        frame = pd.DataFrame(columns, copy=self.rng.random() < 0.7).set_axis(index)
        return frame.rename_axis(columns=self.pick([None, None, "field"]))

    def index(self, family):
        rng, rows = self.rng, self.rows
        if family == "resample" or rng.random() < 0.4:
            return self.times.rename("when")
        return self.pick(
            [
                pd.RangeIndex(rows),
                pd.RangeIndex(rows),
                pd.Index(rng.permutation(rows), name="row"),
                pd.Index([f"r{i % 7}" for i in range(rows)]),
                pd.MultiIndex.from_arrays(
                    [np.arange(rows) % 3, np.arange(rows)], names=["i", None]
                ),
            ]
        )

    def call(self, name, *fixed, **choices):
        """Each keyword is given now and then, with one of its values."""
        given = [
            f"{key}={self.pick(values)!r}"
            for key, values in choices.items()
            if self.rng.random() < 0.3
        ]
        return f".{name}({', '.join([*fixed, *given])})"

    def moment(self, names=MOMENTS, **choices):
        name = self.pick(names)
        choices |= {"ddof": [0, 2]} if name in ("var", "std", "sem") else {}
        return name, choices

    def quantile(self, several=True, **choices):
        q = self.pick([0.5, 0.25, 0, 1, 0.9, *([[0.75, 0.1], [0.5]] if several else [])])
        return self.call("quantile", repr(q), interpolation=INTERPOLATIONS, **choices)

    def plain(self):
        axis, only = ({}, {}) if self.is_series else (AXIS, ONLY)
        name, choices = self.moment(**SKIPNA, **only, axis=[0, None, *axis.get("axis", [])])
        choices |= {"min_count": [1, 20]} if name in ("sum", "prod") else {}
        fills = {"limit": [1, 2]} | axis
        calls = [self.call(name, **choices)] * 6 + [
            self.call(self.pick(["any", "all"]), **SKIPNA, **axis),
            self.call("count", **axis, **only),
            self.call(self.pick(["idxmin", "idxmax"]), **SKIPNA, **axis, **only),
            self.quantile(**axis, **only),
            self.call("describe", percentiles=[[0.9, 0.1], [0.5]]),
            self.call(self.pick(CUMULATIVE), **SKIPNA, **axis),
            self.call("rank", **RANKS, **NA_OPTIONS, **axis, **only),
            self.call(self.pick(["ffill", "bfill"]), **fills),
            self.call(
                "interpolate",
                method=["time", "index"],
                limit_direction=["both", "backward"],
                limit_area=["inside"],
                **fills,
            ),
        ]
        return "X" + self.pick(calls)

    def pairs(self):
        name, fewest = self.pick(["corr", "cov"]), {"min_periods": [1, 10]}
        choices = {"method": ["spearman"]} if name == "corr" else {"ddof": [0, 2]}
        rows = self.pick(["", "", ".iloc[::-1].iloc[1:]"]) if self.df.index.is_unique else ""
        if self.is_series:
            return "X" + self.call(name, f"other['a']{rows}", **choices, **fewest)
        if self.rng.random() < 0.5:
            return "X" + self.call(name, **choices, **fewest, **ONLY)
        other = self.pick(["other", "other", "other['a']", "other.iloc[:, 1:]"]) + rows
        return "X" + self.call("corrwith", other, method=["spearman"], drop=[True], **AXIS, **ONLY)

    def grouping(self):
        rng, rows = self.rng, self.rows
        numbers = rng.integers(0, 3, rows)
        keys = [
            numbers,
            np.sort(numbers),
            np.where(rng.random(rows) < 0.2, np.nan, numbers),
            np.array(["x", "y", "w"], object)[numbers],
            pd.Categorical.from_codes(numbers - (rng.random(rows) < 0.1), ["z", "y", "x", "w"]),
        ]
        first, second = self.pick(keys), self.pick(keys)[rng.permutation(rows)]
        if self.is_series:
            self.names |= {"k": first, "j": second}
            by = self.pick(["k", "k", "[k, j]"])
        else:
            self.df = self.df.assign(k=first, j=second)
            by = self.pick(["'k'", "['k', 'j']"])
        flags = {"sort": [False], "dropna": [False]}
        flags |= {} if self.is_series else {"as_index": [False]}
        observed = f"observed={self.rng.random() < 0.6}"
        columns = [each for each in "abcd" if each in self.df]
        selection = (
            "" if self.is_series else self.pick(["", "['a']", f"[{columns}]", f"[{columns}]"])
        )
        if not selection and by == "'k'":
            self.df = self.df.drop(columns="j")
        return "X" + self.call("groupby", by, observed, **flags) + selection

    def named(self, is_series, by_keyword=True):
        one, two = map(str, self.rng.permutation(NAMES)[:2])
        last = [each for each in "abcd" if each in self.df][-1]
        plans = [repr(one), repr([one, two])]
        if is_series:
            plans += [f"low={one!r}, high={two!r}"] * by_keyword
        else:
            plans += [repr({last: one, "a": two}), repr({"a": [one, two], last: [two]})]
            plans += [f"p=({last!r}, {one!r}), q=pd.NamedAgg('a', {two!r})"] * by_keyword
        return f".agg({self.pick(plans)})"

    def groups(self):
        start = self.grouping()
        name, choices = self.moment([*MOMENTS, "first", "last"], **ONLY, **SKIPNA)
        choices |= {"min_count": [1, 4]} if name in ("sum", "prod", "min", "first") else {}
        calls = [self.call(name, **choices)] * 6 + [
            self.call(self.pick(["any", "all", "idxmin", "idxmax"]), **SKIPNA),
            self.call(self.pick(["count", "size", "describe"])),
            self.quantile(),
            self.call(self.pick(CUMULATIVE), **SKIPNA),
            self.call("rank", **RANKS, **NA_OPTIONS),
            self.call(self.pick(["ffill", "bfill"]), limit=[1]),
            self.call("transform", repr(self.pick([*NAMES, "cumsum", "first", "size"]))),
            self.named(self.is_series or start.endswith(")['a']")),
            self.named(self.is_series or start.endswith(")['a']")),
        ]
        return start + self.pick(calls)

    def resample(self):
        rule = repr(self.pick(["2h", "7h", "D"]))
        start = "X" + self.call("resample", rule, closed=["right"], label=["right"])
        name, choices = self.moment([*MOMENTS[:-2], "first", "last", "count", "size", "quantile"])
        choices |= {"min_count": [2]} if name in ("sum", "max") else {}
        calls = [self.call(name, **choices)] * 2 + [self.named(self.is_series)]
        return start + self.pick([*calls, self.call("transform", repr(self.pick(NAMES)))])

    def windows(self):
        is_grouped = self.rng.random() < 0.4
        start = self.grouping() if is_grouped else "X"
        is_series = self.is_series or start.endswith(")['a']")
        kind = self.pick(["rows", "rows", "time", "expanding", "ewm"])
        if kind == "ewm":
            rate = self.pick(["span=5", "alpha=0.3", "halflife=2", "com=1"])
            name = self.pick(["mean", "sum", "var", "std"])
            rate = self.pick([rate, "halflife='3h', times=times"]) if name == "mean" else rate
            start += self.call("ewm", rate, adjust=[False], min_periods=[3], ignore_na=[True])
            calls = [self.call(name, **({"bias": [True]} if name in ("var", "std") else {}))] * 3
        else:
            choices = {"min_periods": [0, 1, 2], "center": [True]}
            choices |= {"closed": ["left", "both", "neither"]}
            if kind == "expanding":
                start += self.call("expanding", min_periods=[0, 3])
            elif kind == "time" and isinstance(self.df.index, pd.DatetimeIndex):
                start += self.call("rolling", "'7h'", **choices)
            elif kind == "time" and not is_series and not start.endswith("]"):
                self.df.insert(1, "t", self.times)
                start += self.call("rolling", "'7h', on='t'", **choices) + self.pick(["", "['a']"])
            else:
                choices |= {} if is_grouped else {"step": [1, 3]}
                start += self.call("rolling", str(self.pick([2, 5, 6])), **choices)
            name, choices = self.moment([*MOMENTS[2:], "sum", "count", "first", "last"], **ONLY)
            applied = self.pick(["argmax", "argmin", "nanargmax", "mean", "nanstd", "median"])
            calls = [self.call(name, **choices)] * 6 + [
                self.quantile(several=False),
                self.call("rank", ascending=[False], pct=[True], method=["min", "max"]),
                self.call("apply", f"np.{applied}", f"raw={self.rng.random() < 0.8}"),
                self.named(is_series or start.endswith("['a']"), by_keyword=False),
            ]
        if not is_grouped:
            other = self.pick(["other", "other['a']", "None"])
            calls += [self.call(self.pick(["cov", "corr"]), other, pairwise=[True, False])] * 2
        return start + self.pick(calls)


FAMILIES = ["plain", "pairs", "groups", "resample", "windows"]
