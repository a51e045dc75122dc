"""An installed package's equations and distributions, named like the built-in ones."""

import importlib.metadata
import json
import os
import sys

import pytest
import yaml

import volfit
from tests.conftest import ROOT
from volfit.distributions import DISTRIBUTIONS
from volfit.models import MODELS

SOURCE = """
from volfit.distributions.student import Student
from volfit.models import Volatility
from volfit.models.garch import Gjr

class House(Gjr):
    pass

class Tails(Student):
    pass

class Unfinished(Volatility):
    pass
"""
OFFERS = """
[volfit.models]
house = house_models:House
garch = house_models:House
lost = no_such_module:House
unfinished = house_models:Unfinished
wrong = house_models:Tails
twice = house_models:House

[volfit.distributions]
tails = house_models:Tails
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Two packages, as pip leaves them."""
    (tmp_path / "house_models.py").write_text(SOURCE)
    for name, offers in (("house", OFFERS), ("rival", "[volfit.models]\ntwice = rival:Other")):
        (folder := tmp_path / f"{name}-1.0.dist-info").mkdir()
        (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (folder / "entry_points.txt").write_text(offers)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    MODELS.pop("house", None)
    DISTRIBUTIONS.pop("tails", None)
    sys.modules.pop("house_models", None)


def test_a_run_on_two_workers_names_them_in_yaml(site, fx, volfit_command):
    config = {
        "name": "desk",
        "data": [{"path": str(ROOT / "data" / "ecb_rates.csv"), "kind": "price"}],
        "model": {"vol": "house", "dist": "tails", "window": 1000},
        "workers": 2,
        "output": "out",
    }
    (site / "desk.yaml").write_text(yaml.safe_dump(config))
    path = os.pathsep.join([str(site), str(ROOT)])
    done = volfit_command("run", "desk.yaml", cwd=site, env=os.environ | {"PYTHONPATH": path})
    assert done.returncode in (0, 1), done.stderr
    (results,) = site.glob("**/20*/results.json")
    found = json.loads(results.read_text())["series"]
    returns = volfit.read_returns(config["data"][0]["path"], kind="price")
    assert len(found) == returns.shape[1]
    for result in found:
        expected = volfit.fit(returns[result["series"]].dropna()[-1000:], vol="gjr", dist="t")
        assert result["estimate"]["label"] == "HOUSE(1,1,1)-tails"
        assert result["estimate"]["loglik"] == pytest.approx(expected.loglik, abs=1e-6)


def test_a_built_in_name_looks_at_no_package(site, fx, monkeypatch):
    monkeypatch.delattr(importlib.metadata, "entry_points")
    assert "gamma" not in volfit.fit(fx["USD"], vol="garch", dist="t").params


@pytest.mark.parametrize(
    ("vol", "words"),
    [
        ("hous", "Did you mean 'house'"),
        ("lost", "no_such_module:House, which cannot be used"),
        ("unfinished", "abstract"),
        ("wrong", "not a subclass"),
        ("twice", "house_models:House, rival:Other"),
    ],
)
def test_a_name_that_cannot_be_used_says_why(site, vol, words):
    with pytest.raises(volfit.SettingError, match=words):
        volfit.Model(vol)
