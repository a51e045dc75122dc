import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from volfit.config import load_config
from volfit.pipeline.daily import config_day
from volfit.pipeline.day import valued

CASES = Path(__file__).with_name("cases")


@dataclass(frozen=True)
class Read:
    rows: list
    data: object

    @property
    def values(self):
        assert not self.problems
        found = {}
        for row in (row.holding for row in self.rows if row.holding.series):
            found[row.series] = found.get(row.series, 0) + row.value
        return {series: round(value, 4) for series, value in found.items()}

    @property
    def problems(self):
        return " ".join(row.problem for row in self.rows if row.problem)

    @property
    def holdings(self):
        return [row.holding for row in self.rows]

    @property
    def reconciliation(self):
        return self.data.sources[-1].positions


@pytest.fixture
def read(tmp_path):
    """On prices that end on 2024-03-15: KELP 50, MOSS 80, FERN 20, REED 125, IXH4 4000."""
    shutil.copytree(CASES, tmp_path, dirs_exist_ok=True)

    def read(text=None, keys=None, as_of=None, **source):
        if text is not None:
            (tmp_path / "held.csv").write_text(text, "utf-8")
        data = [{"path": "prices.csv", "kind": "price", "min_returns": 50}]
        usual = {"name": "desk", "currency": "USD", "data": data, "output": "out"}
        usual |= {"positions": {"path": "held.csv"} | source, "model": {"vol": "ewma"}}
        (path := tmp_path / "desk.yaml").write_text(yaml.safe_dump(usual | (keys or {})))
        data, _ = config_day(config := load_config(path), as_of)
        return Read(valued(config, data), data)

    return read
