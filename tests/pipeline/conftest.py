import csv
import sys
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from typer.testing import CliRunner

from tests.store.locations import location, postgres
from volfit import pipeline
from volfit.cli.logs import errors_as_exit_code
from volfit.cli.main import app

__all__ = ["location", "postgres"]


@dataclass(frozen=True)
class Desk:
    """A folder with a price file and a config, as a user keeps them."""

    folder: Path

    @property
    def config(self):
        return self.folder / "desk.yaml"

    @property
    def output(self):
        return self.folder / "out"

    def save(self, prices, name="prices.csv"):
        prices.to_csv(self.folder / name)

    def configure(self, source=None, **keys):
        data = [{"path": "prices.csv", "kind": "price"} | (source or {})]
        usual = {"name": "desk", "data": data, "output": "out", "crosscheck": "none"}
        self.config.write_text(yaml.safe_dump(usual | keys))

    def run(self, as_of=None, **options):
        return pipeline.run(self.config, as_of, **options)

    def results(self, as_of=None, **options):
        return {result.series: result for result in self.run(as_of, **options).series}

    def rows(self, as_of):
        with (self.output / str(as_of) / "results.csv").open(
            encoding="utf-8-sig", newline=""
        ) as file:
            return {row["series"]: row for row in csv.DictReader(file)}

    def labels(self):
        with pipeline.open_store(self.config) as store:
            return store.runs().index.tolist()

    def command(self, name, *arguments):
        arguments = [name, str(self.config), *map(str, arguments)]
        with CliRunner().isolation() as (stdout, *_), pytest.raises(SystemExit) as ended:
            try:
                with errors_as_exit_code():
                    app(arguments)
            finally:
                sys.stdout.flush()
                printed = stdout.getvalue().decode()
        return SimpleNamespace(exit_code=ended.value.code, stdout=printed)


@pytest.fixture
def prices(rates):
    """Three sound series, whose last date is Friday 2020-03-20."""
    return rates.loc["2017":"2020-03-20", ["USD", "GBP", "JPY"]].copy()


@pytest.fixture
def with_report():
    """Asks for the real report, which takes most of a small run's time and has its own tests."""


@pytest.fixture
def new_desk(tmp_path, prices, request, monkeypatch):
    if "with_report" not in request.fixturenames:
        monkeypatch.setattr(
            "volfit.report.render_run", lambda *_, brief: f"<html>{' ' * 10**5}</html>"
        )

    def new_desk(name, **keys):
        (folder := tmp_path / name).mkdir()
        desk = Desk(folder)
        desk.save(prices)
        desk.configure(**keys)
        return desk

    return new_desk


@pytest.fixture
def desk(new_desk):
    return new_desk("desk")
