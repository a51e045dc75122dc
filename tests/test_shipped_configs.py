"""Every shipped config runs as it is, and what it stores can be read by every way in."""

import json
import shutil

import httpx
import pytest
from typer.testing import CliRunner

from tests.api.serving import serving
from tests.conftest import ROOT
from volfit.cli.main import app


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("data", "configs"):
        shutil.copytree(ROOT / name, folder / name)
    return folder


def printed(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("name", sorted(path.name for path in (ROOT / "configs").glob("*.yaml")))
def test_it_runs_and_is_read_back(checkout, name):
    config = checkout / "configs" / name
    run = json.loads(printed("run", config, "--json"))
    printed("verify", config, "--run", "latest")
    series = [result["series"] for result in run["series"]]
    if series:
        assert run["as_of"] in printed("history", config, series[0])
    if run["portfolio"]:
        total = json.loads(printed("what-if", config, f"{series[0]}=1000", "--json"))["books"][0]
        assert total["var_after"] != total["var_before"]
    with serving(config) as address, httpx.Client(base_url=address, trust_env=False) as client:
        assert client.get("/api/runs/latest").json()["as_of"] == run["as_of"]
        assert client.get("/", follow_redirects=True, timeout=120).status_code == 200
