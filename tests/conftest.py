import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hypothesis import settings
from typer.testing import CliRunner

import volfit

ROOT = Path(__file__).parents[1]
REFERENCE_DATA = Path(os.environ.get("VOLFIT_REFERENCE_DATA", ROOT.parent / "shared" / "data"))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

# What a series, a chart, a command and the server log when they catch a fault of volfit's own.
INTERNAL_ERROR = re.compile("Internal error|could not be finished|Exception in ASGI application")


def pytest_configure(config):
    config.addinivalue_line("markers", "internal_error: the test causes one on purpose")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """The product goes on after an internal error, but no test may. Workers log to stderr."""
    report = yield
    told = (f"Captured log {call.when}", f"Captured stderr {call.when}")
    text = "".join(content for title, content in report.sections if title in told)
    is_meant = item.get_closest_marker("internal_error")
    if report.passed and not is_meant and INTERNAL_ERROR.search(text):
        report.outcome, report.longrepr = "failed", f"An internal error was caught:\n{text}"
    return report


@pytest.fixture(scope="session", autouse=True)
def crashes_are_raised():
    """The runner would give a crash exit code 1, which passes for figures that need action."""
    invoke = CliRunner.invoke

    def strictly(*arguments, **options):
        result = invoke(*arguments, **options)
        if not isinstance(result.exception, volfit.VolfitError | SystemExit | None):
            raise result.exception
        return result

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(CliRunner, "invoke", strictly)
        yield


@pytest.fixture(scope="session")
def reference_data():
    """The folder of public data sets that are not ours to ship."""
    if not REFERENCE_DATA.is_dir():
        pytest.skip("needs the reference data: set VOLFIT_REFERENCE_DATA")
    return REFERENCE_DATA


@pytest.fixture(scope="session")
def published(reference_data):
    return yaml.safe_load((reference_data / "published.yaml").read_text())


@pytest.fixture(scope="session")
def volfit_command():
    """Runs the real command line in a new process."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "volfit", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
        print(done.stderr, file=sys.stderr)  # where internal errors are looked for
        return done

    return run


@pytest.fixture(scope="session")
def ecb_rates():
    path = ROOT / "data" / "ecb_rates.csv"
    return pd.read_csv(path, index_col=0, parse_dates=True)


@pytest.fixture(scope="session")
def rates(ecb_rates):
    """Some folders override this with returns, so shared fixtures must not be built on it."""
    return ecb_rates


@pytest.fixture(scope="session")
def fx(ecb_rates):
    """Decimal log returns through the 2008 crisis, whose fits are all sound."""
    return np.log(ecb_rates).diff().loc["2007":"2010"]


@pytest.fixture(scope="session")
def sp500():
    """Percent log returns, from 1999 to 2018-12-31."""
    from arch.data import sp500

    return (100 * np.log(sp500.load()["Adj Close"]).diff().dropna()).rename("SPX")


@pytest.fixture(scope="session")
def gjr(sp500):
    return volfit.fit(sp500[-2000:], vol="gjr", dist="t")


@pytest.fixture(scope="session")
def sp500_range():
    """The squared true range of the same days."""
    from arch.data import sp500

    bars = sp500.load()
    before = bars["Close"].shift()
    width = np.log(np.maximum(bars["High"], before) / np.minimum(bars["Low"], before))
    return ((100 * width.iloc[1:]) ** 2).rename("SPX")
