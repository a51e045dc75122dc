"""Decisions: how they are recorded, what they do to a run, and how `diff` tells of them."""

import subprocess
import sys

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

import volfit
from volfit.cli.main import app
from volfit.config import load_config
from volfit.config.decisions import decisions_path
from volfit.errors import SettingError
from volfit.ingest.quality.remedies import line, remedies_in

SPLIT, LAST = "2020-03-16", "2020-03-20"


@pytest.fixture
def split(desk, prices):
    prices.loc[SPLIT:, "USD"] /= 2
    desk.save(prices)
    desk.configure(positions={"USD": 1e6, "GBP": 1e6})
    return desk


def rules(desk, name="USD"):
    return load_config(desk.config).record()["series"].get(name, {})


def answering(desk, *answers):
    return CliRunner().invoke(app, ["settle", str(desk.config)], input="\n".join(answers) + "\n")


def test_a_decision_is_the_rule_in_the_config_with_who_when_and_why(split, new_desk, prices):
    before, text = split.run(), split.config.read_text()
    done = split.command("settle", "USD", "adjust", SPLIT, 2, "--note", "2-for-1", "--by", "risk")
    after = split.run()
    assert (done.exit_code, split.config.read_text()) == (0, text)
    assert (len(before.actions), after.actions, after.revision) == (1, [], 2)
    (entry,) = yaml.safe_load(decisions_path(split.config).read_text())
    assert (entry["by"], entry["note"], entry["at"][-1]) == ("risk", "2-for-1", "Z")
    written = new_desk("written", series={"USD": {"adjust": {SPLIT: 2}}})
    written.save(prices)
    assert after.series[0].var == written.run().series[0].var
    assert "2-for-1" in split.command("history", "USD").stdout
    assert volfit.reproduce(split.config)


def test_the_file_is_part_of_a_runs_identity(split):
    volfit.settle(split.config, "USD", "adjust", SPLIT, 2, note="first")
    assert [split.run().revision for _ in range(2)] == [1, 1]
    volfit.settle(split.config, "USD", "adjust", SPLIT, 2, note="second")
    assert (split.run().revision, [d.note for d in split.run().decisions]) == (2, ["second"])
    decisions_path(split.config).unlink()
    assert split.run().revision == 3 and split.run().actions


def test_a_later_decision_replaces_the_earlier_and_other_rules_stay(desk):
    desk.configure(series={"USD": {"accept": [SPLIT, "2019-01-03"], "calendar": "XLON"}})
    volfit.settle(desk.config, "USD", "adjust", SPLIT, 3)
    volfit.settle(desk.config, "USD", "exclude", SPLIT)
    assert rules(desk) == {"accept": ["2019-01-03"], "exclude": [SPLIT], "calendar": "XLON"}
    volfit.settle(desk.config, "USD", "undo", SPLIT)
    assert rules(desk) == {"accept": [SPLIT, "2019-01-03"], "calendar": "XLON"}


def test_a_series_that_is_ignored_can_come_back(desk):
    volfit.settle(desk.config, "JPY", "ignore")
    assert list(desk.results()) == ["USD", "GBP"]
    volfit.settle(desk.config, "JPY", "undo", "ignore")
    assert list(desk.results()) == ["USD", "GBP", "JPY"]
    assert volfit.diff(desk.config, f"{LAST}.1", f"{LAST}.2").decisions[0].startswith("no longer")


def test_diff_names_a_decision_apart_from_a_change_of_config(split):
    before = split.run()
    volfit.settle(split.config, "USD", "adjust", SPLIT, 2, note="2-for-1")
    settled = split.run()
    split.configure(positions={"USD": 1e6, "GBP": 1e6}, model={"dist": "t"})
    after = split.run()
    found = volfit.diff(split.config, before.label, after.label)
    steps = np.diff([run.portfolio.var for run in (before, settled, after)])
    assert found.portfolio[["decisions", "config"]].tolist() == pytest.approx(steps)
    assert (found.table["decisions"] != 0).tolist() == [True, False, False]
    assert found.config_changes == ["model.dist: not set -> t"]
    shown = split.command("diff", before.label, settled.label).stdout
    assert f"Decision: USD adjust {SPLIT} 2" in shown and "Config changed" not in shown


def test_a_split_that_is_adjusted_on_its_day_is_no_market_move(split, new_desk, rates):
    sound = new_desk("sound", positions={"USD": 1e6, "GBP": 1e6})
    sound.save(rates.loc["2017":LAST, ["USD", "GBP", "JPY"]])
    sound.run("2020-03-13")
    split.run("2020-03-13")
    volfit.settle(split.config, "USD", "adjust", SPLIT, 2)
    ours, true = (desk.run(SPLIT).portfolio.change for desk in (split, sound))
    assert (ours.market, ours.refit) == pytest.approx((true.market, true.refit), abs=0.01)
    found = volfit.diff(split.config, "2020-03-13", SPLIT)
    assert found.portfolio["new_data"] == pytest.approx(true.market) and found.decisions


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("USDD", "accept", SPLIT), "Did you mean 'USD'"),
        (("USD", "acept", SPLIT), "Did you mean 'accept'"),
        (("USD", "accept", "2020-03-15"), "nearest is on 2020-03-16"),
        (("USD", "accept", "16/03/2020"), "must be a date"),
        (("USD", "adjust", SPLIT), "DATE RATIO"),
        (("USD", "adjust", SPLIT, 0), "above 0"),
        (("USD", "allow", "anything"), "fallback"),
        (("USD", "undo"), "no such decision"),
    ],
)
def test_a_slip_is_refused_and_nothing_is_written(desk, words, cause):
    with pytest.raises(SettingError, match=cause):
        volfit.settle(desk.config, *words)
    assert not decisions_path(desk.config).exists()


def test_a_fault_in_the_file_is_told_with_its_line(desk):
    volfit.settle(desk.config, "USD", "accept", SPLIT)
    with decisions_path(desk.config).open("a") as file:
        file.write("- {series: GBP, rule: acept 2020-03-16}\n")
    with pytest.raises(SettingError, match=r"(?s)decisions.yaml.*line 4"):
        desk.run()


@pytest.mark.parametrize(
    "note", ["null", "a: b\n- {series: GBP, rule: ignore}", "é ' \" # ${HOME}"]
)
def test_a_note_stays_text(desk, note):
    volfit.settle(desk.config, "USD", "accept", SPLIT, note=note)
    assert [decision.note for decision in load_config(desk.config).decisions] == [note]


@given(st.text(min_size=1))
def test_a_command_reads_back_with_any_name(name):
    (remedy,) = remedies_in(f"A doubt. If not: {line(name, 'adjust', SPLIT, '2')}.")
    assert remedy == ("If not", name, ("adjust", SPLIT, "2"))


def test_commands_at_once_lose_no_decision(desk, prices, location):
    desk.configure(store=str(location))
    days = [str(day.date()) for day in prices.index[-8:]]
    script = (
        "import sys, volfit\nvolfit.settle\nprint(flush=True)\ninput()\n"
        "for day in sys.argv[3:]: volfit.settle(*sys.argv[1:3], 'accept', day)"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    both = [
        subprocess.Popen([sys.executable, "-c", script, desk.config, name, *days], **pipes)
        for name in ("USD", "GBP")
    ]
    for process in both:
        process.stdout.readline()
    for process in both:
        print(file=process.stdin, flush=True)
    for process in both:
        process.communicate(timeout=120)
        assert process.returncode == 0
    assert rules(desk)["accept"] == rules(desk, "GBP")["accept"] == days


@pytest.fixture
def crash(desk, prices):
    """Each is in a file of its own, so that none bears the others out."""
    prices.loc[LAST] *= [0.87, 0.86, 0.5]
    for name in prices:
        desk.save(prices[[name]], f"{name}.csv")
    desk.configure(data=[{"path": f"{name}.csv", "kind": "price"} for name in prices])
    assert len(desk.run().actions) == 3
    return desk


def test_all_of_one_date_at_once_but_for_a_split(crash):
    assert f"--all accept {LAST}" in crash.command("run").stdout
    shown = crash.command("settle", "--all", "accept", LAST, "--note", "A crash").stdout
    assert [d.series for d in load_config(crash.config).decisions] == ["USD", "GBP"]
    assert "look like splits or breaks: 'JPY'" in shown
    assert crash.command("settle", "--all", "accept", SPLIT).exit_code == 2


def test_it_asks_about_a_date_and_then_each_series(crash):
    shown = answering(crash, "y", "A crash", "acept", "2", "A split").stdout
    made = [(d.series, d.rule, d.note) for d in load_config(crash.config).decisions]
    accepted = [(name, f"accept {LAST}", "A crash") for name in ("USD", "GBP")]
    assert made == [*accepted, ("JPY", f"adjust {LAST} 2", "A split")]
    assert "Did you mean 'accept'" in shown
    assert "run again: GBP, JPY, USD" in answering(crash).stdout


def test_answers_that_end_early_are_kept(crash):
    assert answering(crash, "", "1", "Real").exit_code == 0
    assert rules(crash)["accept"] == [LAST]
    assert len(load_config(crash.config).decisions) == 1
