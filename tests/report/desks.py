"""A desk with a little of everything, for the tests of its pages."""

from pathlib import Path

import numpy as np
import pandas as pd
import yaml

DATA = Path(__file__).parents[2] / "data"
MARKUP = "</script></template><img src=x onerror=alert(1)>'\"&amp; {{7*7}} #1/2%"
LAST, BEFORE = "2025-12-31", "2025-12-30"


def prices():
    """JPY ends on a breach, SEK is stale, NOK has split, and DEAD has no quotes."""
    frame = pd.read_csv(DATA / "ecb_rates.csv", index_col=0).loc["2023-06":LAST]
    frame = frame[["USD", "GBP", "JPY", "SEK", "NOK", "AUD"]].rename(columns={"AUD": MARKUP})
    frame.loc[LAST, "JPY"] = frame.loc[BEFORE, "JPY"] * np.exp(-0.015)
    frame.loc["2025-12-10":, "SEK"] = frame.loc["2025-12-10", "SEK"]
    frame.loc["2025-12-22":, "NOK"] /= 2
    return frame.assign(DEAD=np.nan)


def write_desk(folder, frame, **keys):
    frame.to_csv(folder / "prices.csv")
    data = [{"path": "prices.csv", "kind": "price"}]
    usual = {"name": "desk", "data": data, "output": "out", "crosscheck": "none"}
    (config := folder / "desk.yaml").write_text(yaml.safe_dump(usual | keys))
    return config


def write_full_desk(folder):
    frame = prices()
    (4 * frame[["USD"]]).set_axis(["YIELD"], axis=1).to_csv(folder / "yields.csv")
    loans = pd.read_csv(DATA / "synthetic_loans.csv")
    loans.replace({"grade": {"BB": MARKUP}}).to_csv(folder / "loans.csv", index=False)
    return write_desk(
        folder,
        frame,
        name=f"desk {MARKUP}",
        data=[{"path": "prices.csv", "kind": "price"}, {"path": "yields.csv", "kind": "level"}],
        risk={"horizons": [1, 10]},
        crosscheck="all",
        currency="<i>EUR</i>",
        positions={"USD": 10_000_000, "GBP": -4_000_000, MARKUP: 1_000_000},
        default_rates=[
            {"name": f"loans {MARKUP}", "path": "loans.csv", "by": ["grade"]},
            {"name": "ratings", "path": str(DATA / "synthetic_ratings.csv")},
            {"name": "lost", "path": "<b>lost</b>.csv"},
        ],
        backtest={"window": 400, "days": 200, "refit_every": 50},
    )


LONG = "Amalgamated Consolidated Holdings plc ordinary shares class "
STOCKS = ["BA.L", "BARC.L", "EUR/USD", "^FTSE", "50% & more+", f"{LONG}A", f"{LONG}B", "SHORT"]
DEAD_FEEDS = [f"FEED{i}" for i in range(8)]


def write_troubled_desk(folder):
    """On the last day the market falls by 4%, BA.L is bought, and NEW splits.

    OLD split long ago, and eight feeds have stopped, each on a day of its own.
    """
    columns = [*STOCKS, "NEW", "OLD", *DEAD_FEEDS]
    days = pd.bdate_range(end=LAST, periods=500).strftime("%Y-%m-%d").rename("date")
    shocks = np.random.default_rng(3).standard_normal((days.size, len(columns) + 1))
    returns = pd.DataFrame(0.006 * (shocks[:, 1:] + shocks[:, :1]), days, columns)
    returns.loc[LAST] = -0.04
    returns.loc[LAST, ["BARC.L", "NEW"]] = -0.09, np.log(0.5)
    returns.loc[days[-40], "OLD"] = np.log(0.5)
    frame = 100 * np.exp(returns.cumsum())
    for place, name in enumerate(DEAD_FEEDS):
        frame.loc[days[-20 - place] :, name] = np.nan
    held = [
        ("stocks/banks", "BARC.L", 2e6),
        ("stocks/arms", "BA.L", 1e6),
        ("hedges", "SHORT", -1e6),
    ]
    held += [("odd", name, 1e4) for name in ("NEW", "OLD", "FEED0")]
    rows = [(days[0], *row) for row in held]
    rows += [(LAST, book, name, 3e6 if name == "BA.L" else size) for book, name, size in held]
    positions = pd.DataFrame(rows, columns=["date", "book", "series", "amount"])
    positions.to_csv(folder / "positions.csv", index=False)
    return write_desk(
        folder,
        frame,
        currency="GBP",
        positions="positions.csv",
        risk={"horizons": [1, 10]},
        model={"vol": "ewma"},
        limits={"total": {"var": 1e7}, "stocks/arms": {"var": 5e4}},
        stress={
            "crash": {"shocks": {"BA.L": "-20%"}},
            "spring": {"period": ["2025-01", "2025-09"]},
        },
        margin={},
    )


def write_nested_desk(folder):
    """On the last day the market falls, and the oil book buys T1, which another book sells.

    T2's feed has stopped, and B2 has split.
    """
    sectors = {"oil": ["O1", "O2", "O3"], "banks": ["B1", "B2"], MARKUP: ["T1", "T2"]}
    books = {"oil": "value/oil", "banks": "value/banks", MARKUP: "growth"}
    columns = [*(name for own in sectors.values() for name in own), "INDEX"]
    days = pd.bdate_range(end=LAST, periods=500).strftime("%Y-%m-%d").rename("date")
    shocks = np.random.default_rng(5).standard_normal((days.size, len(columns) + 1))
    returns = pd.DataFrame(0.007 * (shocks[:, 1:] + shocks[:, :1]), days, columns)
    returns.loc[LAST] = -0.03
    frame = 100 * np.exp(returns.cumsum())
    frame.loc[days[-8] :, "T2"] = np.nan
    frame.loc[days[-30] :, "B2"] /= 2
    rows = [
        (day, books[sector], name, 1e4 if name == "B2" else 1e6, sector)
        for day in days[-4:]
        for sector, own in sectors.items()
        for name in own
    ]
    rows += [(LAST, "value/oil", "T1", 4e6, MARKUP), (LAST, "hedges", "T1", -4e6, MARKUP)]
    positions = pd.DataFrame(rows, columns=["date", "book", "series", "amount", "sector"])
    positions.to_csv(folder / "positions.csv", index=False)
    earnings = [*days[20::63], "2026-01-05"]
    pd.DataFrame({"date": earnings, "series": "O1"}).to_csv(folder / "earnings.csv", index=False)
    return write_desk(
        folder,
        frame,
        currency="USD",
        positions={"path": "positions.csv", "tags": ["sector"]},
        events="earnings.csv",
        factors=["INDEX"],
        risk={"horizons": [1, 5], "paths": 2000},
        model={"vol": "ewma"},
        limits={
            "total": {"var": 1e6},
            "value/oil": {"var": 1.4e5},
            "sector=banks": {"gross": 1.1e6, "amber": 0.9},
        },
        stress={"a dip": {"shocks": {"O1": "-5%"}}, "oil": {"shocks": {"sector=oil": "-30%"}}},
        backtest={"window": 300, "days": 100},
    )
