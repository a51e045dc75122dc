import configparser
import json
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir
from datetime import date
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import volfit
from volfit.cli.main import app

ROOT = Path(__file__).parents[2]
SCHEDULERS = ROOT / "configs" / "schedulers"


def invoke(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_init_then_run(tmp_path, monkeypatch, rates):
    monkeypatch.chdir(tmp_path)
    assert invoke("init").exit_code == 0
    answer = invoke("run", "desk.yaml")
    assert answer.exit_code == 0
    assert "Cross-check against arch: agrees 4." in answer.stdout
    usd = pd.read_csv("out/2026-11-23/results.csv", index_col="series").loc["USD"]
    line = next(line for line in answer.stdout.splitlines() if line.startswith("USD"))
    assert line.split()[3:6] == [f"{usd[name]:.3%}" for name in ("volatility", "var", "es")]
    sample = pd.read_csv("data/ecb_rates.csv", index_col=0, parse_dates=True)
    assert sample.equals(rates.loc[sample.index, sample.columns])


def test_init_overwrites_nothing(tmp_path):
    (tmp_path / "desk.yaml").write_text("mine")
    with pytest.raises(volfit.VolfitError, match="left alone"):
        invoke("init", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.skipif(not shutil.which("sh"), reason="needs sh")
def test_the_crontab_runs_the_job_and_speaks_up_when_it_needs_action(desk):
    command = (SCHEDULERS / "crontab").read_text().splitlines()[-1].split(maxsplit=5)[5]
    assert "%" not in command  # cron reads it as a line break
    # A shell function takes down the arguments, which are then run here without a slow start.
    script = 'job() { printf "%s\\n" "$@"; return 1; }; VOLFIT=job; DESK=$0; ' + command
    mail = subprocess.run(["sh", "-c", script, desk.folder], capture_output=True, text=True)
    assert mail.stdout.startswith("volfit ended with 1")
    with chdir(desk.folder):
        answer = invoke(*Path("volfit.log").read_text().splitlines())
    assert answer.exit_code == 1 and "(stale)" in answer.stdout


def test_the_systemd_unit_runs_the_job_with_json_logs(desk, volfit_command):
    unit = configparser.ConfigParser()
    unit.read(SCHEDULERS / "volfit.service")
    arguments = unit["Service"]["ExecStart"].replace("/opt/volfit/desk", str(desk.folder)).split()
    answer = volfit_command(*arguments[1:])
    assert answer.returncode == int(unit["Service"]["SuccessExitStatus"])
    last = [json.loads(line) for line in answer.stderr.splitlines()][-1]
    assert (last["level"], last["run"], last["actions"]) == ("info", f"{date.today()}.1", 3)


def test_history_shows_the_series_over_time(desk):
    desk.run(since="2020-03-17")
    lines = desk.command("history", "USD", "--last", 2).stdout.splitlines()
    assert [line.split()[0] for line in lines[2:5]] == ["run", "2020-03-19.1", "2020-03-20.1"]
    assert f"{float(desk.rows('2020-03-20')['USD']['var']):.3%}" in lines[4]


def test_the_guides_commands_work_on_the_starter(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "guide" / "daily-job.md").read_text()
    monkeypatch.chdir(tmp_path)
    lines = re.findall(r"(?m)^volfit (init  .*|\w+ desk\.yaml.*)", page)
    # The rest name a day or a book that the starter lacks.
    lines = [line for line in lines if not re.search(r"today|\d{4}-\d\d", line)]
    assert len(lines) == 7
    for line in lines:
        assert invoke(*shlex.split(line, comments=True)).exit_code == 0, line


def test_a_postgres_store_without_its_extra_says_how_to_get_it(desk, monkeypatch, caplog):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    desk.configure(store=f"postgresql:///risk?host={desk.folder}")
    assert desk.command("run").exit_code == 2
    assert 'pip install ".[postgres]"' in caplog.text
