"""Holdings that stop arriving, and what `check`, the report and `init` make of a desk's files."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

import volfit
from volfit.cli.main import app

CASES = Path(__file__).with_name("cases")
DAYS = "2020-03-18", "2020-03-19", "2020-03-20"


def deliver(desk, name, *rows, header="series,amount", **source):
    (desk.folder / "held").mkdir(exist_ok=True)
    (desk.folder / "held" / name).write_text("\n".join([header, *rows, ""]))
    desk.configure(positions={"path": "held/*.csv"} | source, model={"vol": "ewma"})


def held(run):
    return {row.series: row.amount for row in run.portfolio.positions if row.series}


@pytest.mark.parametrize("layout", ["overwritten", "a file a day", "dated by its name"])
def test_a_desks_file_that_stops_is_carried_and_needs_action_until_it_is_closed(desk, layout):
    def send(name, day, row, **source):
        name = f"{name}.csv" if layout == "overwritten" else f"{name}_{day}.csv"
        if layout == "dated by its name":
            return deliver(desk, name, row, **source)
        return deliver(desk, name, f"{day},{row}", header="date,series,amount", **source)

    send("large", DAYS[0], "USD,9000000")
    for day in DAYS:
        send("small", day, "GBP,1000")
        run = desk.run(day)
        assert held(run) == {"USD": 9e6, "GBP": 1000}
        assert run.portfolio.status == ("ok" if day == DAYS[0] else "stale")
    assert "large" in run.portfolio.reason and "`closed`" in run.portfolio.reason
    send("small", DAYS[-1], "GBP,1000", closed="large*")
    assert held(run := desk.run()) == {"GBP": 1000} and not run.actions


def test_a_file_that_leaves_a_glob_fails_its_books_on_every_later_day(desk):
    header = "book,series,amount"
    deliver(desk, "large.csv", "a,USD,9000000", header=header)
    deliver(desk, "small.csv", "b,GBP,1000", header=header)
    assert not desk.run(DAYS[0]).actions
    (desk.folder / "held" / "large.csv").unlink()
    for day in DAYS[1:]:
        whole = desk.run(day).portfolio
        assert [book.status for book in whole.every_book] == ["failed", "failed", "ok"]
        assert "no longer has large.csv" in whole.reason
    assert volfit.reproduce(desk.config)
    deliver(desk, "small.csv", "b,GBP,1000", header=header, closed="large.csv")
    assert not desk.run().actions


def test_a_day_that_cannot_be_read_does_not_make_a_lost_file_forgotten(desk):
    deliver(desk, "large.csv", "USD,9000000")
    deliver(desk, "small.csv", "GBP,1000")
    desk.run(DAYS[0])
    (desk.folder / "held" / "large.csv").write_text("")
    assert "large.csv has no rows" in desk.run(DAYS[1]).portfolio.reason
    (desk.folder / "held" / "large.csv").unlink()
    assert "no longer has large.csv" in desk.run().portfolio.reason


@pytest.mark.parametrize(("row", "source"), [("a,USD,0", {}), ("", {"closed": "a"})])
def test_a_book_that_leaves_its_file_needs_action_until_it_is_confirmed(desk, row, source):
    header = "book,series,amount"
    deliver(desk, "all.csv", "a,USD,9000000", "b,GBP,1000", header=header)
    desk.run(DAYS[0])
    deliver(desk, "all.csv", "b,GBP,1000", header=header)
    assert [desk.run(day).portfolio.status for day in DAYS[1:]] == ["stale"] * 2
    deliver(desk, "all.csv", row, "b,GBP,1000", header=header, **source)
    assert not desk.run().actions


def test_files_that_continue_or_replace_each_other_are_one_feed(desk):
    for name, day, amount in zip(("wed", "thu", "fri"), DAYS, (1, 2, 3), strict=True):
        deliver(desk, f"{name}.csv", f"{day},USD,{amount}", header="date,series,amount")
    assert held(run := desk.run()) == {"USD": 3} and not run.actions
    for number, day in enumerate(DAYS):
        shutil.rmtree(desk.folder / "held")
        deliver(desk, f"export {number}.csv", "USD,5")
        assert not desk.run(day).actions


def test_a_copy_of_a_file_is_not_added_to_it(desk):
    deliver(desk, "a.csv", "USD,5")
    deliver(desk, "a - Copy.csv", "USD,5")
    assert "one may be a copy" in desk.run().portfolio.reason
    desk.configure(positions=["held/a.csv", "held/a - Copy.csv"])
    assert held(desk.run()) == {"USD": 10}
    desk.configure(positions=["held/a.csv", "held/a.c*"])
    assert "read by two entries" in desk.run().portfolio.reason


def test_an_old_title_is_pointed_out(read):
    (row,) = read("Holdings as of 02/16/2024\nseries,amount\nKELP,5\n").holdings
    assert row.status == "warning" and "those of 2024-02-16" in row.reason


def test_check_the_run_and_the_report_reconcile_the_rows(desk, with_report):
    rows = "USD,600,a", "USD,400,b", "GBP,-300,c", "<b>Fees,5,d", "Total,705,"
    deliver(desk, "a.csv", *rows, header="series,amount,Memo", skip="*fees")
    text = desk.command("check").stdout
    assert "5 rows read: 3 held, 0 refused, 2 left out." in text
    assert "2 positions: gross 1,300, net 700." in text and "ignored: 'Memo'" in text
    checked = json.loads(desk.command("check", "--json").stdout)["sources"][-1]
    desk.run()
    assert (
        json.loads((desk.output / DAYS[-1] / "results.json").read_text())["sources"][-1] == checked
    )
    report = (desk.output / DAYS[-1] / "report.html").read_text()
    assert "Positions read" in report and "line 5: &lt;b&gt;Fees" in report


def init(folder, *arguments):
    with chdir(folder):
        answer = CliRunner().invoke(app, ["init", *arguments], catch_exceptions=False)
    return answer, yaml.safe_load((folder / "desk.yaml").read_text())


def test_init_writes_down_what_it_works_out_and_the_config_runs(desk, prices):
    desk.config.unlink()
    prices.to_csv(desk.folder / "prices.csv", sep=";", decimal=",", date_format="%d/%m/%Y")
    (desk.folder / "export.csv").write_text(
        "Symbol,Trade Date,Sector,Quantity\nUSD,2019-01-04,a,100\nJPY,2020-02-03,b,5\n"
    )
    answer, config = init(desk.folder, "export.csv", "prices.csv")
    written = {"separator": ";", "decimal": ",", "dayfirst": True, "date_column": "date"}
    assert config["data"] == [{"path": "prices.csv", "kind": "price", **written}]
    columns = {"series_column": "Symbol", "quantity_column": "Quantity"}
    columns |= {"tags": ["Sector"], "ignore_columns": ["Trade Date"]}
    assert config["positions"] == [{"path": "export.csv", **columns}]
    assert answer.exit_code == 0 and "2 rows read: 2 held" in answer.stdout
    values = [row.value for row in desk.run().portfolio.positions]
    assert values == pytest.approx([5 * prices["JPY"].iloc[-1], 100 * prices["USD"].iloc[-1]])
    with pytest.raises(volfit.VolfitError, match="left alone"):
        init(desk.folder, "prices.csv")


def test_init_finds_rates_and_currencies_and_tells_of_a_row_that_it_refuses(tmp_path):
    shutil.copytree(CASES, tmp_path, dirs_exist_ok=True)
    (tmp_path / "a.csv").write_text("Ticker,Ccy,Units\nKELP,USD,1\nMOSS,CAD,27\nGONE,USD,1\n")
    answer, config = init(tmp_path, "prices.csv", "a.csv", "fx_pair_headers.csv")
    assert (config["currency"], config["series"]) == ("USD", {"MOSS": {"currency": "CAD"}})
    assert config["fx"][0]["path"] == "fx_pair_headers.csv"
    assert answer.exit_code == 1 and "gross 1,650" in answer.stdout and "line 4" in answer.stdout
    (tmp_path / "desk.yaml").unlink()
    answer, config = init(tmp_path, "prices.csv", "cut_positions.csv")
    assert config["positions"] == [{"path": "cut_positions.csv"}]
    assert answer.exit_code == 1 and "no line break" in answer.stdout


def test_init_tells_a_calendar_from_prices(tmp_path):
    shutil.copytree(CASES, tmp_path, dirs_exist_ok=True)
    (tmp_path / "dates.csv").write_text("Ticker,Earnings Date,EPS\nKELP,2024-03-18,1.5\n")
    answer, config = init(tmp_path, "dates.csv", "prices.csv")
    assert answer.exit_code == 0 and config["events"] == [{"path": "dates.csv"}]


def test_a_stored_run_keeps_its_rolls(desk, prices):
    month = prices.index.year * 12 + prices.index.month
    rolled = (prices["USD"] * 1.05 ** (month - month[0])).to_frame().assign(contract=month)
    desk.save(rolled)
    desk.configure(positions={"USD": 1e6})
    (result,) = desk.run().series
    assert result.nobs == len(prices) - month.nunique() and result.status == "ok"
    assert volfit.reproduce(desk.config)
