"""Factors for a model of daily stock returns, from panels of days by tickers, in pandas."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

WINDOW = 20


def make_data(days: int = 2520) -> dict[str, pd.DataFrame]:
    """Prices and volumes of 500 tickers. Some are listed late, and some are halted for a while."""
    rng = np.random.default_rng(0)
    shape = (days, 500)
    returns = rng.normal(0.0003, 0.015, shape) + rng.normal(0, 0.01, (days, 1))
    halted = np.zeros(shape, bool)
    for day, ticker in rng.integers(0, shape, (days // 25, 2)):
        halted[day : day + 30, ticker] = True
    close = rng.uniform(10, 300, 500) * np.exp(np.where(halted, 0, returns).cumsum(axis=0))
    panels = {
        "close": close,
        "high": close * (1 + rng.exponential(0.01, shape) * ~halted),
        "low": close * (1 - rng.exponential(0.01, shape) * ~halted),
        "volume": rng.lognormal(13, 0.6, shape).round() * ~halted,
    }
    listed = np.arange(days)[:, None] >= rng.integers(-3 * days, days // 2, 500)
    dates = pd.bdate_range("2014-01-01", periods=days, name="date")
    tickers = pd.Index([f"T{number:03}" for number in range(500)], name="ticker")
    return {
        name: pd.DataFrame(np.where(listed, x.round(2), np.nan), dates, tickers)
        for name, x in panels.items()
    }


def analyse(panels: dict[str, pd.DataFrame]) -> Iterator[tuple[str, Any]]:
    close, high, low, volume = (panels[name] for name in ("close", "high", "low", "volume"))
    change, returns = close.diff(), close / close.shift() - 1
    prices, volumes = close.rolling(WINDOW), volume.rolling(WINDOW)
    yield "means", [prices.mean() / close, volumes.mean() / (volume + 1)]
    yield "deviations", [prices.std() / close, volumes.std() / (volume + 1)]
    gains, moves = change.clip(lower=0).rolling(WINDOW).sum(), change.abs().rolling(WINDOW).sum()
    yield "sums", gains / (moves + 0.01)
    highest, lowest = high.rolling(WINDOW).max(), low.rolling(WINDOW).min()
    yield (
        "extremes",
        [highest / close, lowest / close, (close - lowest) / (highest - lowest + 0.01)],
    )

    day = pd.Series(np.arange(len(close), dtype=float), close.index)
    slope = prices.cov(day).div(day.rolling(WINDOW).var(), axis=0)
    fitted = prices.mean() + slope * (WINDOW - 1) / 2
    yield "slope, R² and residual", [slope / close, prices.corr(day) ** 2, (close - fitted) / close]
    yield "quantiles", [prices.quantile(q) / close for q in (0.2, 0.8)]
    yield "rank", prices.rank(pct=True)
    top = high.rolling(WINDOW).apply(np.argmax, raw=True)
    bottom = low.rolling(WINDOW).apply(np.argmin, raw=True)
    yield "positions of the extremes", [top / WINDOW, bottom / WINDOW]
    traded = np.log1p(volume)
    yield "correlations", [prices.corr(traded), returns.rolling(WINDOW).corr(traded.diff())]
    yield "skewness and kurtosis", [returns.rolling(WINDOW).skew(), returns.rolling(WINDOW).kurt()]

    yield "exponential mean and deviation", [close.ewm(span=12).mean(), returns.ewm(span=60).std()]
    momentum = close / close.shift(WINDOW) - 1
    ranks = momentum.rank(axis=1, pct=True)
    yield "ranks across tickers", ranks
    scores = momentum.sub(momentum.mean(axis=1), axis=0).div(momentum.std(axis=1), axis=0)
    yield "scores", scores
    sector = pd.Series(np.arange(close.shape[1]) % 11, close.columns)
    yield "sector means", scores - scores.T.groupby(sector).transform("mean").T
    yield "rank correlation", ranks.corrwith(returns.shift(-1).rank(axis=1, pct=True), axis=1)
    yield "drawdown", (close / close.cummax() - 1).min()


if __name__ == "__main__":
    found = dict(analyse(make_data()))
    print(f"mean rank correlation of momentum: {found['rank correlation'].mean():.3f}")
    print(f"median of the worst drawdowns: {found['drawdown'].median():.0%}")
