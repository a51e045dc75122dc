import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from volfit import SettingError
from volfit.cli.main import app


@pytest.fixture
def desk(tmp_path):
    """A clean series, a split three days ago, a negative price, and a name for the terminal."""
    dates = pd.bdate_range(end="2024-06-28", periods=700, name="date")
    prices = 100 * np.exp(np.random.default_rng(3).normal(0, 0.01, (700, 1)).cumsum(axis=0))
    frame = pd.DataFrame(prices.repeat(3, axis=1), dates, ["[b]\x1b[2J", "SPLIT", "OIL"])
    frame.iloc[-3:, 1] /= 2
    frame.iloc[50, 2] = -37
    frame.to_csv(tmp_path / "prices.csv", sep=";")
    return tmp_path / "prices.csv"


def run(*arguments):
    return CliRunner().invoke(app, ["check", *map(str, arguments)], catch_exceptions=False)


def statuses(*arguments):
    result = run(*arguments, "--json")
    return result.exit_code, [series["status"] for series in json.loads(result.stdout)["series"]]


def test_the_text_says_how_it_was_read_and_what_is_wrong(desk):
    result = run(desk, "--kind", "price")
    text = " ".join(result.stdout.split())
    for words in (
        "semicolons",
        "on 2024-06-26 looks like an unadjusted 2-for-1",
        "Without it, ",
        "volfit settle CONFIG SPLIT adjust 2024-06-26 2",
    ):
        assert words in text
    assert "[b]\\x1b[2J" in text
    assert text.startswith("3 series as of 2024-06-28: 1 ok, 1 suspect, 1 failed.")
    assert result.exit_code == 1


def test_options_for_a_file(desk):
    file = desk, "--kind", "price", "--window", 500
    assert statuses(*file) == (1, ["ok", "suspect", "ok"])
    assert statuses(*file, "--adjusted") == (1, ["ok", "suspect", "ok"])
    assert statuses(*file, "--accept", "2024-06-26") == (1, ["ok", "fallback", "ok"])
    assert statuses(*file, "--as-of", "2024-06-25") == (0, ["ok"] * 3)
    assert statuses(*file, "--as-of", "today", "--column", "OIL") == (1, ["stale"])
    assert "before the window: The price on" in run(*file).stdout


def test_a_config_applies_its_rules_and_nothing_is_written(desk):
    config = desk.with_name("desk.yaml")
    config.write_text("name: d\noutput: out\ndata:\n  - {path: prices.csv, kind: price}\n")
    assert statuses(config) == (1, ["ok", "suspect", "failed"])
    negative = pd.read_csv(desk, sep=";")["date"][50]
    rules = f"series:\n  SPLIT: {{adjust: {{2024-06-26: 2}}}}\n  OIL: {{exclude: [{negative}]}}\n"
    config.write_text(config.read_text() + rules)
    assert statuses(config) == (0, ["ok"] * 3)
    assert sorted(path.name for path in desk.parent.iterdir()) == ["desk.yaml", "prices.csv"]
    with pytest.raises(SettingError, match="With a config"):
        run(config, "--kind", "price")
