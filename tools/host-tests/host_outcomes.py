"""A pytest plugin that writes each test's outcome to a file, with or without `accelerate`."""

import json
from pathlib import Path

import numpy as np
import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--outcomes", type=Path, help="the file to write")
    parser.addoption("--accelerate", action="store_true", help="with no size threshold")


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(Recorder(config))


def pytest_runtest_setup() -> None:
    np.random.seed(0)  # Some tests draw from it, and both runs must give them the same data.


class Recorder:
    def __init__(self, config: pytest.Config) -> None:
        self.path: Path = config.getoption("outcomes")
        self.outcomes: dict[str, str] = {}
        self.messages: dict[str, str] = {}
        self.run = None
        if config.getoption("accelerate"):
            import axisfold

            self.run = axisfold.accelerate(min_size=0)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            self.record(report, "error" if report.failed else "skipped")

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if hasattr(report, "wasxfail"):
            self.record(report, "xfailed" if report.skipped else "xpassed")
        elif report.when == "call" or report.skipped:
            self.record(report, report.outcome)
        elif report.failed:
            self.record(report, "error")

    def record(self, report: pytest.TestReport | pytest.CollectReport, outcome: str) -> None:
        self.outcomes[report.nodeid] = outcome
        if report.failed:
            crash = getattr(report.longrepr, "reprcrash", None)
            self.messages[report.nodeid] = crash.message if crash else report.longreprtext

    def pytest_sessionfinish(self) -> None:
        found: dict[str, object] = {"outcomes": self.outcomes, "messages": self.messages}
        if self.run is not None:
            served = {name: tally.served for name, tally in self.run.tallies.items()}
            found |= {"served": served, "report": self.run.report()}
        self.path.write_text(json.dumps(found))
