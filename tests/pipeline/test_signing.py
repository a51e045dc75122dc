"""A VaR breach needs action until it is explained, and an excess until it is approved."""

import json

import pytest

import volfit
from volfit.errors import SettingError
from volfit.store import StoreError

DAYS = "2019-06-03", "2019-06-04", "2019-06-05", "2019-06-06", "2019-06-07"


@pytest.fixture
def breached(desk, prices):
    """The loss passes the VaR on the second day alone."""
    prices.loc[DAYS[1] :, "USD"] *= 0.985
    desk.save(prices[: DAYS[-1]])
    desk.configure(positions={"USD": 1e6}, model={"vol": "ewma"})
    return desk


@pytest.fixture
def over(desk):
    def configured(amount=1e6):
        limits = {"total": {"gross": 8e5}}
        desk.configure(positions={"GBP": -amount}, model={"vol": "ewma"}, limits=limits)
        return desk

    return configured


def names(run):
    return [action.name for action in run.actions]


def test_a_breach_needs_action_every_day_until_it_is_explained(with_report, breached, location):
    breached.configure(positions={"USD": 1e6}, model={"vol": "ewma"}, store=str(location))
    assert [names(breached.run(day)) for day in DAYS[:3]] == [[], ["VaR breach"], ["VaR breach"]]
    with pytest.raises(SettingError, match="needs a reason"):
        volfit.sign(breached.config)
    figures = (breached.output / DAYS[2] / "results.json").read_bytes()
    assert breached.command("sign", "--note", "Tariff <news>", "--by", "risk").exit_code == 0
    assert "Tariff &lt;news&gt;" in (breached.output / DAYS[2] / "report.html").read_text("utf-8")
    assert (breached.output / DAYS[2] / "results.json").read_bytes() == figures
    assert breached.command("run", "--as-of", DAYS[2]).exit_code == 0
    later = breached.run(DAYS[3])
    assert (later.actions, later.signed) == ([], [])
    assert "Tariff <news>" in " ".join(breached.command("history").stdout.split())
    rows = json.loads(breached.command("history", "--json").stdout)
    assert [[one["by"] for one in row["signoffs"]] for row in rows] == [[], [], ["risk"], []]
    with volfit.open_store(breached.config) as store:
        assert store.runs().loc[f"{DAYS[2]}.1", ["actions", "signed_by"]].tolist() == [0, "risk"]


def test_a_sign_off_explains_no_later_breach(breached):
    breached.run(DAYS[1], since=DAYS[0])
    volfit.sign(breached.config, "A quiet day", DAYS[0])
    assert names(breached.run(DAYS[1])) == ["VaR breach"]


def test_a_correction_needs_its_own_sign_off(breached, prices):
    first = breached.run(DAYS[0])
    volfit.sign(breached.config)
    breached.save(prices.round(3))
    assert not breached.run(DAYS[0]).signed
    with pytest.raises(StoreError, match="corrected by revision 2"):
        volfit.sign(breached.config, run=first.label)


def test_an_excess_is_approved_until_a_date(over):
    desk = over()
    desk.run(DAYS[0])
    assert names(volfit.sign(desk.config, "Seen")) == ["limit on total"]
    assert desk.command("sign", "--until", DAYS[2], "--note", "Selling").exit_code == 0
    runs = [desk.run(day) for day in DAYS[1:4]]
    assert [names(run) for run in runs] == [[], [], ["limit on total"]]
    assert f"over since {DAYS[0]}" in runs[-1].actions[0].reason
    shown = " ".join(desk.command("run", "--as-of", DAYS[2]).stdout.split())
    assert "125.0% of its limit" in shown and f"until {DAYS[2]}: Selling" in shown


def test_an_approval_does_not_cover_an_excess_that_outgrows_it(over):
    (desk := over()).run(DAYS[0])
    desk.command("sign", "--approve", "total", "--until", DAYS[4], "--up-to", "130%", "--note", "x")
    assert names(over(1.03e6).run(DAYS[1])) == []
    assert "outgrown the 130%" in over(1.05e6).run(DAYS[2]).actions[0].reason


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ({"approve": "total"}, "needs its last date"),
        ({"until": "2019-01-01"}, "needs its last date"),
        ({"approve": "totl", "until": DAYS[1]}, "Did you mean 'total'"),
        ({"until": DAYS[1], "up_to": 1.1}, "does not fit"),
        ({"until": DAYS[1], "note": ""}, "needs a reason"),
    ],
)
def test_an_approval_that_makes_no_sense_is_refused(over, asked, cause):
    (desk := over()).run(DAYS[0])
    with pytest.raises(SettingError, match=cause):
        volfit.sign(desk.config, **{"note": "Why"} | asked)
    assert not desk.run(DAYS[0]).signoffs


def test_there_is_nothing_to_sign_before_a_run(desk):
    assert desk.command("sign").exit_code == 2
    assert not desk.output.exists()
