"""Random xarray objects, and random expressions to evaluate on them with and without `.af`."""

import operator
import random
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import xarray as xr
from xarray.groupers import BinGrouper, SeasonGrouper, SeasonResampler, UniqueGrouper

NUMBERS = ["f8", "f8", "f4", "f4", "i8", "i4", "i2", "u1", "u8", "?", "c16"]
OTHERS = ["U1", "M8[ns]", "m8[ns]"]
PLAIN = ["count", "all", "any", "min", "max", "sum", "prod", "mean", "var", "std", "median"]
METHODS = ["lower", "higher", "midpoint", "nearest", "inverted_cdf", "averaged_inverted_cdf"]
METHODS += ["closest_observation", "interpolated_inverted_cdf", "hazen", "weibull"]
METHODS += ["median_unbiased", "normal_unbiased"]
OF_REALS = ["min", "max", "median", "quantile", "argmin", "argmax", "prod", "cumprod", "rank"]


def variables_of(obj):
    return obj.data_vars if isinstance(obj, xr.Dataset) else {obj.name: obj}


@dataclass
class Call:
    name: str
    args: tuple = ()
    options: dict = field(default_factory=dict)


@dataclass
class Case:
    obj: xr.DataArray | xr.Dataset
    calls: list[Call]

    def __post_init__(self):
        """Avoids what is refused: complex numbers' order or product, and a quantile of text."""
        last = self.calls[-1]
        if any(each.dtype.kind == "U" for each in variables_of(self.obj).values()):
            last.options.pop("method", None)
        if last.name in OF_REALS:
            real = self.obj.real
            self.obj = real.assign_attrs(self.obj.attrs).assign_coords(self.obj.coords)

    def evaluate(self, start):
        for call in self.calls:
            if call.name in ("cov", "corr") and isinstance(start, xr.DataArray):
                start = getattr(xr, call.name)(start, *call.args, **call.options)
            elif call.name.startswith("__r"):
                start = getattr(operator, call.name.replace("__r", "__"))(*call.args, start)
            else:
                start = getattr(start, call.name)(*call.args, **call.options)
        return start


class Draw(random.Random):
    def __init__(self, seed, is_usual=False):
        """Usual data is mostly floats, as `accelerate` takes them, but may hold an infinity."""
        super().__init__(seed)
        self.is_usual = is_usual
        self.numbers = np.random.default_rng(self.getrandbits(64))
        self.sizes = {"time": self.randint(1, 12), "y": self.randint(1, 4), "x": self.randint(1, 5)}

    def chance(self, probability):
        return self.random() < probability

    def some(self, items, least=0):
        items = list(items)
        return self.sample(items, self.randint(min(least, len(items)), len(items)))

    def maybe(self, **choices):
        return {name: self.choice(each) for name, each in choices.items() if self.chance(0.4)}

    def values(self, dims, dtype):
        """Small whole numbers, so that xarray's own rounding stays small."""
        shape, dtype = [self.sizes[dim] for dim in dims], np.dtype(dtype)
        values = self.numbers.integers(0 if dtype.kind in "ubU" else -9, 10, shape)
        if dtype.kind in "mM":
            values = values * 3600 * 10**9 + (1_600_000_000 * 10**9 if dtype.kind == "M" else 0)
        if dtype.kind == "U":
            values = np.array(list("abcdefghij"))[values]
        if dtype.kind == "c":
            values = values + 1j * self.numbers.integers(-9, 10, shape)
        values = np.array(values % 3 if dtype.kind == "b" else values).astype(dtype)
        if dtype.kind in "fcmM":
            is_gap = self.numbers.random(shape) < self.choice([0, 0.1, 0.6])
            values[is_gap] = "NaT" if dtype.kind in "mM" else np.nan
        if self.is_usual and dtype.kind == "f" and self.chance(0.08):
            values.flat[self.randrange(values.size)] = self.choice([np.inf, -np.inf])
        return values

    def coords(self):
        steps = self.numbers.integers(1, self.choice([3, 40, 90]), self.sizes["time"])
        labels = self.numbers.integers(0, 4, self.sizes["time"])
        zones = self.numbers.integers(0, 3, (self.sizes["y"], self.sizes["x"]))
        coords = {
            "time": ("time", pd.Timestamp("2020-11-20") + pd.to_timedelta(steps.cumsum(), "D")),
            "label": ("time", self.choice([labels, np.where(labels, labels, np.nan)])),
            "zone": (("y", "x"), zones),
        }
        optional = {
            "x": ("x", np.arange(self.sizes["x"])[:: self.choice([1, -1])] * 10),
            "y": ("y", np.arange(self.sizes["y"]) / 2),
            "height": ((), 2.0),
            "word": ("time", np.array(list("pqrs"))[labels]),
        }
        coords |= {name: each for name, each in optional.items() if self.chance(0.7)}
        return {name: (*each, {"about": name}) for name, each in coords.items()}

    def labelled(self, needs=(), dtypes=NUMBERS + OTHERS, without=()):
        """One that has the dimensions of `needs`."""

        def variable(name, dims):
            self.shuffle(dims)
            dtype = self.choice(["f4", "f8"] if self.is_usual and self.chance(0.75) else dtypes)
            return xr.Variable(dims, self.values(dims, dtype), {"units": name}, {"zlib": True})

        main = variable("a", list(dict.fromkeys([*needs, *self.some(self.sizes, 1)])))
        variables = {"a": main} | {name: variable(name, self.some(self.sizes)) for name in "bc"}
        if self.chance(0.5):
            variables["b"] = variable("b", list(main.dims))
        dataset = xr.Dataset(variables, self.coords(), {"title": "sample"})
        dataset = dataset.drop_vars(without, errors="ignore")
        if self.chance(0.4):
            dataset = dataset[["a", *self.some("bc")]]
            has_coords_first = self.chance(0.5)  # As in many files.
            return dataset.drop_vars(list(dataset)).assign(dataset) if has_coords_first else dataset
        return dataset["a"].rename(self.choice(["a", None]))

    def dim(self, dims):
        return self.choice([None, ..., self.choice(list(dims)), self.some(dims, 1)])

    def options(self, name, skips=True):
        options = self.maybe(keep_attrs=[True, False])
        if skips and name not in ("count", "all", "any"):
            options |= self.maybe(skipna=[True, False])
        if skips and name in ("sum", "prod"):
            options |= self.maybe(min_count=[0, 1, 3])
        return options | (self.maybe(ddof=[1, 2]) if name in ("var", "std") else {})

    def statistic(self, dim, names=(*PLAIN, "quantile")):
        name = self.choice(names)
        options = self.options(name)
        if name != "quantile":
            return Call(name, (dim,), options)
        methods = self.maybe(method=METHODS)
        return Call(name, (self.choice([0.25, 1, [0.5], [0.75, 0.125]]), dim), options | methods)

    def chunked(self, obj):
        """The coordinates stay in memory, because xarray cannot group by lazy ones."""
        chunks = {dim: self.randint(-(-size // 3), size) for dim, size in obj.sizes.items()}
        return obj.chunk(chunks).assign_coords(obj.coords)


def reduction(draw):
    obj = draw.labelled()
    return Case(obj, [draw.statistic(draw.dim(obj.dims))])


def extreme(draw):
    obj = draw.labelled(["time"], NUMBERS[:-1])
    name = draw.choice(["argmin", "argmax", "idxmin", "idxmax"])
    options, dim = draw.options(name), draw.choice(list(obj.dims))
    if name.startswith("idx"):
        options |= draw.maybe(fill_value=[-1]) if dim != "time" else {}
    elif isinstance(obj, xr.DataArray):
        dim = draw.dim(obj.dims)
    return Case(obj, [Call(name, (dim,), options)])


def weighted(draw):
    weight_dtype = draw.choice(["f8", "f4", "i8", "?"])
    # With bool weights, xarray's sums of narrow integers wrap.
    obj = draw.labelled(dtypes=NUMBERS[:5] if weight_dtype == "?" else NUMBERS[:-1])
    dims = draw.some(draw.sizes)
    name = draw.choice(["sum", "mean", "var", "std", "sum_of_squares", "sum_of_weights"])
    least = draw.choice([0, -2]) if name in ("sum", "mean", "sum_of_weights") else 0
    values = draw.numbers.integers(least, 3, [draw.sizes[dim] for dim in dims])
    weights = xr.DataArray(values.astype(weight_dtype), dims=dims)
    weights = weights.assign_coords({dim: obj[dim] for dim in dims if dim in obj.coords})
    if "time" in weights.coords and draw.chance(0.3):
        weights = weights.isel(time=slice(None, None, -2))
    if draw.chance(0.3):
        weights = weights.assign_coords(source="model").assign_attrs(units="m2").rename("area")
    options = draw.maybe(keep_attrs=[True, False])
    options |= {} if name == "sum_of_weights" else draw.maybe(skipna=[True, False])
    dim = draw.dim(dict.fromkeys([*obj.dims, *dims]))
    return Case(obj, [Call("weighted", (weights,)), Call(name, (dim,), options)])


def rolling(draw):
    # xarray gives bools as objects, and its argmax of unsigned zeros points outside the array.
    obj = draw.labelled(dtypes=["f8", "f4", "i8", "i4", "i2", "i1", "c16"])
    dims = draw.some(obj.dims, 1)[: draw.choice([1, 1, 2])]
    windows = {dim: draw.randint(1, draw.sizes[dim] + 1) for dim in dims}
    shape = draw.maybe(min_periods=[1, 2, 4], center=[True, {dims[0]: True}])
    names = ["sum", "prod", "mean", "var", "std", "min", "max", "median", "argmin", "argmax"]
    # xarray's count also masks the variables that have no window, by their values.
    if isinstance(obj, xr.DataArray) or all(set(dims) & set(each.dims) for each in obj.values()):
        names.append("count")
    name = draw.choice(names)
    start = Call("rolling", (windows,), shape)
    if draw.chance(0.2):
        start = Call("cumulative", (dims,), draw.maybe(min_periods=[2]))
    return Case(obj, [start, Call(name, (), draw.options(name, False))])


def coarsen(draw):
    # xarray pads bools as objects, whose sum it leaves an object.
    obj = draw.labelled(dtypes=[each for each in NUMBERS + OTHERS if each != "?"], without=["word"])
    windows = {dim: draw.randint(1, draw.sizes[dim]) for dim in draw.some(obj.dims, 1)}
    shape = {"boundary": draw.choice(["trim", "pad"])}
    shape |= draw.maybe(side=["right"], coord_func=["min", {"time": "max"}])
    name = draw.choice(PLAIN)
    options = draw.maybe(keep_attrs=[True, False])
    return Case(obj, [Call("coarsen", (windows,), shape), Call(name, (), options)])


def grouping(draw):
    """An object, and the call that groups it."""
    flags = xr.DataArray(draw.numbers.integers(0, 2, draw.sizes["time"]), dims="time")
    by_bins = {"label": BinGrouper([-1, 1, 1.5, 3])}
    needs, call = draw.choice(
        [
            (["time"], Call("groupby", ("time.month",))),
            (["time"], Call("groupby", ("time.season",))),
            (["time"], Call("groupby", ("label",))),
            (["time"], Call("groupby", (["word"],))),
            (["time"], Call("groupby", (flags,))),
            (["time"], Call("groupby", (), {"label": UniqueGrouper()})),
            (["time"], Call("groupby", (), by_bins)),
            (["time"], Call("groupby", ({"time": SeasonGrouper(["NDJF", "MAMJ", "JASO"])},))),
            (["time"], Call("groupby", ({"time": SeasonGrouper(["NDJFM", "JFMAMJJASO"])},))),
            (["time"], Call("groupby", (["label", "time.year"],))),
            (["time"], Call("groupby", (), by_bins | {"word": UniqueGrouper()})),
            (["time", "x", "y"], Call("groupby", (["zone", "time.month"],))),
            (["time"], Call("groupby_bins", ("label", [0, 1, 2, 5]), {"right": False})),
            (["x"], Call("groupby", ("x",))),
            (["x", "y"], Call("groupby", ("zone",))),
        ]
    )
    return draw.labelled(needs), call


def periods(draw):
    rule = draw.choice(["YS", "QS-DEC", "MS", "ME", "20D", SeasonResampler(["DJF", "MAMJ"])])
    edges = draw.maybe(closed=["left", "right"], label=["left", "right"])
    return draw.labelled(["time"]), Call("resample", ({"time": rule},), edges)


def of_groups(draw, obj, start):
    dim = draw.choice([None, None, draw.dim(obj.dims)])
    # xarray's first and last do not skip NaT in durations, unless flox finds them.
    # Where no season is complete, they give the object itself.
    has_durations = any(each.dtype.kind == "m" for each in variables_of(obj).values())
    if draw.chance(0.15) and not (has_durations or "SeasonResampler" in repr(start)):
        name = draw.choice(["first", "last"])
        return Case(obj, [start, Call(name, (), draw.options(name))])
    return Case(obj, [start, draw.statistic(dim)])


def groupby(draw):
    obj, start = grouping(draw)
    case = of_groups(draw, obj, start)
    has_two_keys = len(start.options) == 2 or (start.args and np.shape(start.args[0]) == (2,))
    gives_bools = any(each.dtype == bool for each in variables_of(obj).values())
    if has_two_keys and (gives_bools or case.calls[-1].name in ("all", "any")):
        # xarray fills their gaps in bools with a dtype that depends on its route.
        case.calls[-1] = draw.statistic(None, ["count", "sum", "mean", "std"])
    return case


def resample(draw):
    return of_groups(draw, *periods(draw))


def within_groups(draw):
    """Running totals, and arithmetic with a value for each group."""
    obj = draw.labelled(["time"], NUMBERS[:5])
    start = draw.choice([Call("groupby", ("time.month",)), Call("resample", (), {"time": "YS"})])
    if start.name == "resample" or draw.chance(0.5):
        name = draw.choice(["cumsum", "cumprod"])
        return Case(obj, [start, Call(name, (), draw.options(name))])
    months = xr.DataArray(np.arange(1.0, 13), {"month": np.arange(1, 13)})
    name = draw.choice(["__sub__", "__rsub__", "__truediv__", "__rmul__", "__gt__"])
    return Case(obj, [start, Call(name, (months,))])


def running(draw):
    obj, name = draw.labelled(dtypes=[*NUMBERS, "U1"]), draw.choice(["cumsum", "cumprod"])
    # Products along a second dimension overflow.
    dim = draw.dim(obj.dims) if name == "cumsum" else draw.choice(list(obj.dims))
    return Case(obj, [Call(name, (dim,), draw.options(name))])


def filling(draw):
    obj = draw.labelled(dtypes=NUMBERS[:6])
    dim, limit = draw.choice(list(obj.dims)), draw.maybe(limit=[0, 1, 2])
    name = draw.choice(["ffill", "bfill", "interpolate_na", "interpolate_na", "rank"])
    options = draw.maybe(keep_attrs=[True, False])
    if name == "rank":
        return Case(obj, [Call(name, (dim,), options | draw.maybe(pct=[True]))])
    if name != "interpolate_na":
        return Case(obj, [Call(name, (dim,), limit)])
    gaps = draw.maybe(max_gap=["5D", pd.Timedelta(80, "D")] if dim == "time" else [1, 20])
    options |= gaps or draw.maybe(use_coordinate=[False])
    return Case(obj, [Call(name, (dim,), options | limit)])


def decaying(draw):
    obj = draw.labelled(["time"], NUMBERS[:5])
    kind, size = draw.choice([("span", 5), ("com", 2.5), ("halflife", 3), ("alpha", 0.25)])
    name = draw.choice(["mean", "sum", "var", "std", "cov", "corr"])
    last = Call(name, (), draw.maybe(keep_attrs=[True, False]) if name in ("mean", "sum") else {})
    if name not in ("mean", "sum"):
        # numbagg's spread of one value, or of equal ones, is its rounding error.
        ramp = xr.DataArray(np.arange(draw.sizes["time"]) * 20, dims="time")
        kept = obj.copy(deep=True)
        for each in variables_of(kept).values():
            if "time" in each.dims:
                each.values = (each.fillna(0) + ramp.astype(each.dtype)).transpose(*each.dims)
        obj, last.args = kept, (ramp**1.5,) if name in ("cov", "corr") else ()
    return Case(obj, [Call("rolling_exp", ({"time": size}, kind)), last])


def pairs(draw):
    a, b = (draw.labelled(dtypes=NUMBERS[:7]) for _ in "ab")
    a, b = (each["a"] if isinstance(each, xr.Dataset) else each for each in (a, b))
    b = b.assign_coords({name: a[name] for name in ["time"] if name in {*a.coords} & {*b.coords}})
    b = b.assign_attrs(draw.maybe(units=["b"], source=["model"]))
    if "time" in b.dims and draw.chance(0.3):
        b = b.isel(time=slice(1, None))
    dims = dict.fromkeys([*a.dims, *b.dims])
    name = draw.choice(["cov", "corr"])
    options = draw.maybe(ddof=[0, 2]) if name == "cov" else {}
    if draw.chance(0.4):
        along = draw.choice(list(a.dims))
        weights = draw.numbers.choice([0, 1, 2], draw.sizes[along]).astype(draw.choice("fdl"))
        coords = {along: a[along]} if along in a.coords else {}
        options["weights"] = xr.DataArray(weights, coords, [along], "area", {"units": "m2"})
    return Case(a, [Call(name, (b, draw.dim(dims)), options)])


def trend(draw):
    obj = draw.labelled(["time"], NUMBERS[:7])
    dim = draw.choice([each for each in obj.dims if each in obj.coords])
    options = draw.maybe(skipna=[True], w=[1.0 + np.arange(draw.sizes[dim])])
    return Case(obj, [Call("polyfit", (dim, 1), options)])


FAMILIES = [reduction, extreme, weighted, rolling, coarsen, groupby, resample, within_groups]
FAMILIES += [running, filling, decaying, pairs, trend]
