"""Each option is declared once, and every way in has it."""

import json
import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

import volfit
from tests.conftest import ROOT
from volfit.cli.main import app
from volfit.cli.options import flag_of
from volfit.config import load_config
from volfit.options.declaring import options_of
from volfit.options.model import FitOptions, ModelOptions
from volfit.options.reading import ReadOptions
from volfit.options.risk import RiskOptions
from volfit.options.rules import Rules

USD = [str(ROOT / "data" / "ecb_rates.csv"), "--kind", "price", "--column", "USD"]


@pytest.mark.parametrize(
    ("given", "levels"),
    [
        ({}, (0.99, 0.975)),
        ({"level": 0.95}, (0.95, 0.95)),
        ({"es_level": 0.9}, (0.99, 0.9)),
        ({"level": 0.995, "es_level": 0.99}, (0.995, 0.99)),
    ],
    ids=str,
)
def test_a_level_alone_sets_both_in_python_and_on_the_command_line(given, levels, gjr):
    risk = gjr.risk(**given)
    assert (risk.level, risk.es_level) == levels
    assert volfit.backtest(gjr.returns, days=10, **given).spec.levels == levels
    flags = [word for key, x in given.items() for word in (f"--{key.replace('_', '-')}", str(x))]
    document = json.loads(CliRunner().invoke(app, ["fit", *USD, *flags, "--json"]).stdout)
    assert (document["level"], document["es_level"]) == levels
    assert f"{100 * levels[1]:g}% ES" in CliRunner().invoke(app, ["fit", *USD, *flags]).stdout


def test_in_yaml_each_level_has_its_own_default(tmp_path):
    (path := tmp_path / "a.yaml").write_text(
        "{name: a, data: {path: a}, output: a, risk: {var: 95%}}"
    )
    risk = load_config(path).risk_options()
    assert (risk.level, risk.es_level) == (0.95, 0.975)


@pytest.mark.parametrize("command", ["fit", "check"])
@pytest.mark.parametrize("group", [ModelOptions, FitOptions, RiskOptions, Rules, ReadOptions])
def test_every_option_has_a_flag(command, group):
    declared = typer.main.get_command(app).commands[command].params
    flags = {flag for parameter in declared for flag in parameter.opts}
    assert {flag_of(option).partition("/")[0] for option in options_of(group).values()} <= flags


def test_declaring_the_flags_loads_no_heavy_library():
    code = "import sys, volfit.cli.main; print({'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
