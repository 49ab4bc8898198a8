"""Factors for a model of daily stock returns, from panels of days by tickers, with `.af`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

import axisfold.pandas  # noqa: F401

WINDOW = 20


def analyse(panels: dict[str, pd.DataFrame]) -> Iterator[tuple[str, Any]]:
    close, high, low, volume = (panels[name] for name in ("close", "high", "low", "volume"))
    change, returns = close.diff(), close / close.shift() - 1
    prices, volumes = close.af.rolling(WINDOW), volume.af.rolling(WINDOW)
    yield "means", [prices.mean() / close, volumes.mean() / (volume + 1)]
    yield "deviations", [prices.std() / close, volumes.std() / (volume + 1)]
    gains, moves = (
        change.clip(lower=0).af.rolling(WINDOW).sum(),
        change.abs().af.rolling(WINDOW).sum(),
    )
    yield "sums", gains / (moves + 0.01)
    highest, lowest = high.af.rolling(WINDOW).max(), low.af.rolling(WINDOW).min()
    yield (
        "extremes",
        [highest / close, lowest / close, (close - lowest) / (highest - lowest + 0.01)],
    )

    day = pd.Series(np.arange(len(close), dtype=float), close.index)
    slope = prices.cov(day).div(day.af.rolling(WINDOW).var(), axis=0)
    fitted = prices.mean() + slope * (WINDOW - 1) / 2
    yield "slope, R² and residual", [slope / close, prices.corr(day) ** 2, (close - fitted) / close]
    yield "quantiles", [prices.quantile(q) / close for q in (0.2, 0.8)]
    yield "rank", prices.rank(pct=True)
    top = high.af.rolling(WINDOW).apply(np.argmax, raw=True)
    bottom = low.af.rolling(WINDOW).apply(np.argmin, raw=True)
    yield "positions of the extremes", [top / WINDOW, bottom / WINDOW]
    traded = np.log1p(volume)
    yield "correlations", [prices.corr(traded), returns.af.rolling(WINDOW).corr(traded.diff())]
    yield (
        "skewness and kurtosis",
        [returns.af.rolling(WINDOW).skew(), returns.af.rolling(WINDOW).kurt()],
    )

    yield (
        "exponential mean and deviation",
        [close.af.ewm(span=12).mean(), returns.af.ewm(span=60).std()],
    )
    momentum = close / close.shift(WINDOW) - 1
    ranks = momentum.af.rank(axis=1, pct=True)
    yield "ranks across tickers", ranks
    scores = momentum.sub(momentum.af.mean(axis=1), axis=0).div(momentum.af.std(axis=1), axis=0)
    yield "scores", scores
    sector = pd.Series(np.arange(close.shape[1]) % 11, close.columns)
    yield "sector means", scores - scores.T.af.groupby(sector).transform("mean").T
    yield "rank correlation", ranks.af.corrwith(returns.shift(-1).af.rank(axis=1, pct=True), axis=1)
    yield "drawdown", (close / close.af.cummax() - 1).af.min()


if __name__ == "__main__":
    from usual.factors import make_data

    found = dict(analyse(make_data()))
    print(f"mean rank correlation of momentum: {found['rank correlation'].mean():.3f}")
    print(f"median of the worst drawdowns: {found['drawdown'].median():.0%}")
