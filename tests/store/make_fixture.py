"""Writes the fixture store of this version: `python -m tests.store.make_fixture`.

Run it once for each release that changes the schema or the records, and never change an old one.
"""

import gzip
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import volfit
from volfit.pipeline import run

FIXTURES = Path(__file__).parent / "fixtures"
DATA = Path(__file__).parents[2] / "data"
CONFIG = """
name: fixture
data:
  - {path: prices.csv, kind: price}
  - {path: prices.csv, kind: level, columns: GBP, prefix: "level "}
series: {CHF: {accept: 2015-01-15}}
model:
  window: 300
  candidates: [{dist: normal}, {dist: t}]
risk: {horizons: [5], paths: 2000}
positions: {USD: 1e6, GBP: -1e6}
stress: {year: {period: 2014}, fall: {shocks: {USD: -10%}}, may: {replay: 2014-05}}
margin: {}
limits: {total: {var: 5000}}
covariance: {series: [USD, GBP]}
default_rates: {name: loans, path: loans.csv}
output: out
"""
LOANS = "start,end,defaulted\n2013-01-01,2014-06-01,1\n2014-09-01,,0\n"


def prices() -> pd.DataFrame:
    rates = pd.read_csv(DATA / "ecb_rates.csv", index_col=0)
    return rates.loc["2013-10-01":"2015-01-16", ["USD", "GBP", "CHF"]].assign(flat=1.0)


def write_desk(folder: Path) -> Path:
    prices().to_csv(folder / "prices.csv")
    (folder / "loans.csv").write_text(LOANS, newline="")
    (folder / "desk.yaml").write_text(CONFIG)
    return folder / "desk.yaml"


def main() -> None:
    (target := FIXTURES / volfit.__version__).mkdir(parents=True)
    with TemporaryDirectory() as name:
        config = write_desk(folder := Path(name))
        volfit.settle(config, "flat", "allow", "noisy", note="No data", by="risk")
        for as_of, restated in ("2015-01-14", False), ("2015-01-15", False), ("2015-01-15", True):
            if restated:
                prices().round({"USD": 3}).to_csv(folder / "prices.csv")
            label = run(config, as_of).label
            shutil.copy(folder / "out" / as_of / "results.json", target / f"{label}.json")
        volfit.sign(config, "The cap ended", until="2015-01-20", by="risk")
        with closing(sqlite3.connect(folder / "out" / "volfit.db")) as database:
            # The config's path is of no use elsewhere.
            database.executescript("DELETE FROM owners; VACUUM;")
        store = (folder / "out" / "volfit.db").read_bytes()
        (target / "volfit.db.gz").write_bytes(gzip.compress(store, mtime=0))


if __name__ == "__main__":
    main()
