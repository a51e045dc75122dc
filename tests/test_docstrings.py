"""Every public name says what to pass, with an example that runs."""

import doctest
import inspect
import shutil
from importlib import import_module

import matplotlib
import numpy as np
import pytest

import volfit
from tests.conftest import ROOT
from volfit import ingest
from volfit.api import create_app
from volfit.report import render_run

SOURCES = [path for path in sorted((ROOT / "volfit").rglob("*.py")) if ">>>" in path.read_text()]
MODULES = [".".join(path.relative_to(ROOT).with_suffix("").parts) for path in SOURCES]
METHODS = [
    method
    for name, method in inspect.getmembers(volfit.Fit, inspect.isfunction)
    if not name.startswith("_")
]
PUBLIC = [getattr(volfit, name) for name in volfit.__all__]
PUBLIC += [ingest.check, ingest.load, ingest.read_table, ingest.ReadOptions, ingest.Rules]
PUBLIC += [create_app, render_run, *METHODS]


@pytest.mark.parametrize("thing", PUBLIC, ids=lambda thing: thing.__qualname__)
def test_a_public_name_has_its_parameters_and_an_example(thing):
    text = inspect.getdoc(thing)
    assert not text.startswith(f"{thing.__name__}(")  # which a dataclass writes for itself
    if inspect.isfunction(thing := inspect.unwrap(thing)):
        assert "Examples\n--------\n>>>" in text
        listed = text.partition("Parameters\n----------\n")[2].partition("\n\n")[0]
        assert {name for name in inspect.signature(thing).parameters if name not in listed} <= {
            "self"
        }


@pytest.mark.parametrize("module", MODULES)
def test_the_examples_run(module, tmp_path, monkeypatch):
    """They may use `returns`, a `fit` of its USD, and the `store` of the shipped desk."""
    for folder in ("data", "configs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    returns = volfit.read_returns("data/ecb_rates.csv", kind="price")
    names = {"volfit": volfit, "np": np, "returns": returns}
    names["fit"] = volfit.fit(returns["USD"], vol="gjr", dist="t")
    if module.startswith("volfit.store"):
        volfit.run("configs/desk.yaml", since="2026-11-20")
        names["store"] = volfit.open_store("configs/desk.yaml")
    failed, tried = doctest.testmod(import_module(module), globs=names)
    assert tried and not failed
