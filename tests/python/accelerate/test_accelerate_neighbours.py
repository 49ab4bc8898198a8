"""Libraries that look NumPy's functions up, imported before or after the replacement."""

import numpy as np
import pytest

import axisfold as af

CHECKS = """
import astropy.units, dask.array, dask.base, pandas, pint, scipy.stats, xarray
from sklearn.preprocessing import RobustScaler

x = np.array([1.0, 2, 6])
metres = pint.UnitRegistry().m

def check():
    for function, wanted in [(np.median, 2), (np.nanmean, 3), (np.var, 14 / 3)]:
        for unit in (astropy.units.m, metres):
            assert np.isclose(function(x * unit) / unit ** (1 + (function == np.var)), wanted)
        lazy = function(dask.array.from_array(x), axis=0)
        assert isinstance(lazy, dask.array.Array) and np.isclose(lazy.compute(), wanted)
        assert np.isclose(xarray.DataArray(x).reduce(function), wanted)
        assert dask.base.tokenize(function) == dask.base.tokenize(function)
    assert dask.base.tokenize(np.var) != dask.base.tokenize(np.std)
    table = pandas.Series(x).groupby([0, 0, 0]).agg([np.median, np.nanmax])
    assert table.to_dict("list") == {"median": [2], "nanmax": [6]}
    assert scipy.stats.iqr(x) == RobustScaler().fit(x[:, None]).scale_[0] == 2.5
    assert scipy.stats.binned_statistic(x, x, np.median, 1).statistic == 2
"""


@pytest.mark.parametrize(
    "order",
    ["{checks}\n{start}", pytest.param("{start}\n{checks}", marks=pytest.mark.slow)],
    ids=["before", "after"],
)
def test_libraries_know_the_replacements(run_python, order):
    body = order.format(checks=CHECKS, start="run = af.accelerate(min_size=0)")
    end = "check(); run.undo(); check(); print(run.tallies['numpy.nanmedian'].served > 0)"
    assert run_python(f"import numpy as np, axisfold as af\n{body}\n{end}") == "True"


@pytest.mark.parametrize(
    "first",
    ["numba.njit(lambda x: np.std(x))(x)", pytest.param("", marks=pytest.mark.slow)],
    ids=["before", "after"],
)
def test_numba_compiles_them(run_python, first):
    pytest.importorskip("numba")
    printed = run_python(f"""
        import numba, numpy as np, axisfold as af
        x = np.array([1.0, 5])
        {first}
        with af.accelerate(min_size=0):
            print(numba.njit(lambda x: np.nanmean(x) + np.var(x))(x))
        print(numba.njit(lambda x: np.nanmean(x))(x))
    """)
    assert printed.split() == ["7.0", "3.0"]


@pytest.mark.parametrize("scheduler", ["threads", "processes"])
def test_dask_runs_them_on_workers(scheduler):
    import dask.array

    x = np.arange(24.0).reshape(4, 6)
    with af.accelerate(min_size=0) as run:
        lazy = dask.array.from_array(x, (2, 6))
        medians = lazy.map_blocks(np.nanmedian, axis=1, drop_axis=1, meta=x[0])
        found = medians.compute(scheduler=scheduler, num_workers=1)
    assert found.tolist() == [2.5, 8.5, 14.5, 20.5]
    # A spawned worker has not switched it on, and runs the original.
    assert run.tallies["numpy.nanmedian"].served == (2 if scheduler == "threads" else 0)
