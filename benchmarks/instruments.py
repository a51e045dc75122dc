"""Bonds, futures and options: against market data, out of sample, and in speed against QuantLib.

    python -m benchmarks.instruments [market] [coverage] [factors] [speed]

Nothing was tuned to these books: all have the model of the tutorial, on all the days that the data
allows.
"""

import resource
import sys
import time
from datetime import timedelta
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import stats

import volfit
from benchmarks.reference import FOLDER
from tests.portfolios import quantlib
from tests.portfolios.markets import TENORS, quotes, returns_of
from volfit.portfolios.joint import SCENARIOS
from volfit.portfolios.scenarios import Scenarios

MODEL = {"vol": "gjr", "dist": "t", "window": 1000, "refit_every": 20}


def read(name, **options):
    path = next(FOLDER.glob(f"*/{name}.csv*"))
    return pd.read_csv(path, **{"index_col": 0, "parse_dates": True} | options)


def valued(rows, today, prices, curves):
    """On a made-up past, since only today's values are wanted."""
    past = returns_of(quotes(80))[["1y", "SPX"]].set_axis(pd.bdate_range(end=today, periods=79))
    more = {"levels": ["1y"], "prices": prices, "curves": curves, "vol": "ewma"}
    return volfit.portfolio(past, rows, **more).holdings


def bunds(every=1):
    """The errors in accrued interest, per 100. The data has four decimals."""
    curves, errors = {"DE": {"kind": "zero", "tenors": ["1y"], "settlement": 2}}, []
    for today, day in list(read("bunds_2009").groupby(level=0))[::every]:
        terms = {"maturity": day["maturity"], "coupon": 100 * day["coupon"], "price": day["clean"]}
        rows = pd.DataFrame(terms).assign(series="DE", type="bond", amount=100, frequency=1)
        found = valued(rows, today, {"1y": 2.0}, curves).reindex(columns=["accrued"]).fillna(0)
        errors += [*abs(found["accrued"].to_numpy() - day["accrued"].to_numpy())]
    return np.array(errors)


def chain(every=1):
    """The errors in mid prices, back from their implied volatilities, here and in QuantLib.

    Each expiry's forward comes from put-call parity near the money.
    """
    today, table, errors = (
        pd.Timestamp("2026-01-30"),
        read("spx_chain_2026-01-30", parse_dates=False),
        [],
    )
    table = table[table["bid"].gt(0) & table["ask"].gt(table["bid"])].eval("mid = (bid + ask) / 2")
    for expiry, own in table.groupby("expiration"):
        both = own.pivot_table("mid", "strike", "option_type").dropna()
        if len(both) < 5 or both.shape[1] < 2:
            continue
        gaps = (both["call"] - both["put"]).sort_values(key=abs)[:20]
        years, rate = (pd.Timestamp(expiry) - today).days / 365, 0.037
        forward = np.median(gaps.index + gaps * np.exp(rate * years))
        own = own[(own["strike"] > forward) == (own["option_type"] == "call")][::every]
        rows = own.rename(columns={"option_type": "type"})[["type", "strike"]]
        rows = rows.assign(series="SPX", quantity=1, expiry=expiry, dividend=100 * rate)
        market = (
            today,
            {"1y": 100 * rate, "SPX": forward},
            {"USD": {"kind": "zero", "tenors": ["1y"]}},
        )
        implied = valued(rows.assign(price=own["mid"]), *market)["volatility"].to_numpy()
        back = valued(rows.assign(implied=implied), *market)["price"].to_numpy()
        theirs = [
            quantlib.black(kind, forward, strike, years, volatility / 100, rate, rate)
            for kind, strike, volatility in zip(rows["type"], rows["strike"], implied, strict=True)
        ]
        errors.append(pd.DataFrame({"volfit": back, "QuantLib": theirs}).sub([*own["mid"]], axis=0))
    return pd.concat(errors).abs()


def market():
    errors = bunds()
    print(f"Accrued interest of {errors.size:,} Bund quotes: largest error {errors.max():.6f}")
    errors = chain()
    print(f"{len(errors):,} options out of the money: largest errors", errors.max().to_dict())


def bonds(terms, yields, kind):
    today = yields.index[-1]
    rows = [
        {"series": "UST", "type": "bond", "amount": face, "coupon": 4}
        | {"maturity": today + pd.DateOffset(months=round(12 * years))}
        for years, face in terms.items()
    ]
    curves = {"UST": {"kind": kind, "tenors": list(yields)}}
    return yields.diff()[1:], rows, {"levels": list(yields), "prices": yields, "curves": curves}


def calendar_spread(long, short, as_levels=False):
    """Of crude oil. After a roll, a contract is one rank nearer."""
    prices, expiries = (
        read("energy_futures").filter(like="CL").dropna(),
        read("futures_expiries", index_col=None),
    )
    last_days = pd.to_datetime(expiries.loc[expiries["tick.prefix"] == "CL", "Last.Trade"])
    expired = np.sort(last_days.unique()).searchsorted(prices.index.to_numpy())
    is_roll = np.diff(expired, prepend=expired[0]) > 0
    before = prices.shift().mask(
        pd.Series(is_roll, prices.index), prices.shift().shift(-1, axis=1), axis=0
    )
    returns = (prices - before if as_levels else np.log(prices.abs() / before.abs()))[
        [long, short]
    ][1:]
    rows = [
        {"series": name, "type": "future", "quantity": lots, "multiplier": 1000}
        for name, lots in {long: 100, short: -100}.items()
    ]
    return returns, rows, {"prices": prices, "levels": list(returns) if as_levels else ()}


def straddle():
    prices = read("indices_prices")[["SP500", "VIX"]].dropna()
    terms = {"series": "SP500", "quantity": -100, "multiplier": 100, "implied": "VIX"}
    terms |= {"strike": prices["SP500"].iloc[-1], "expiry": prices.index[-1] + timedelta(30)}
    return (
        np.log(prices).diff()[1:],
        [terms | {"type": t} for t in ("call", "put")],
        {"prices": prices},
    )


def by_delta(joint, horizon, rounds, filtered=SCENARIOS["fhs"]):
    """The same scenarios, with each position counted by that day's deltas, and none to the VIX."""
    full = filtered(joint, horizon, rounds)
    return Scenarios(lambda name: full[name] * (name != "VIX"), full.size, horizon, linear=True)


def coverage():
    zeros = read("usd_zero_yields")[["1y", "2y", "3y", "5y", "7y", "10y", "20y", "30y"]].dropna()
    pars = read("ust_par_yields")[["6 Mo", "1 Yr", "2 Yr", "5 Yr", "10 Yr", "30 Yr"]][:"2024-11"]
    ladder = dict.fromkeys((1.5, 2.5, 4, 6, 8.5, 15, 25), 1e7)
    books = {
        "Bond ladder": (*bonds(ladder, zeros, "zero"), {}),
        "Curve trade, 2s10s": (*bonds({2: 4.3e7, 10: -1e7}, zeros, "zero"), {}),
        "Bond ladder, par curve": (*bonds(ladder, pars.dropna(), "par"), {"window": 250}),
        "Oil, second month against fourth": (*calendar_spread("CL02", "CL04"), {}),
        "Oil, first month against second": (*calendar_spread("CL01", "CL02", True), {}),
        "Short straddle": (*straddle(), {}),
    }
    print("| Book | Days | Breaches | Kupiec's p | By delta alone | Kupiec's p |")
    for name, (returns, rows, more, own) in books.items():
        full = volfit.backtest_portfolio(returns, rows, **more, **MODEL | own).forecasts
        with patch.dict(SCENARIOS, fhs=by_delta):
            alone = volfit.backtest_portfolio(returns, rows, **more, **MODEL | own).forecasts
        cells = []
        for var in full["var"], alone["var"].reindex(full.index):
            breaches = int((-full["realised"] > var).sum())
            cells += [f"{breaches / len(full):.2%}", f"{kupiec_p(breaches, len(full)):.2f}"]
        span = f"{full.index[0].year} to {full.index[-1].year}"
        print(f"| {name}, {span} | {len(full):,} | {' | '.join(cells)} |", flush=True)
        for start, end in ("2007-07", "2009-06"), ("2020-02", "2020-06"):
            if len(crisis := full.loc[start:end]):
                print(f"    {start} to {end}: {crisis['breach'].sum()} in {len(crisis)}")


def kupiec_p(breaches, days):
    fitted, stated = (stats.binom.logpmf(breaches, days, rate) for rate in (breaches / days, 0.01))
    return stats.chi2.sf(2 * (fitted - stated), 1)


def factors():
    """Forecasts at each year's end for a random mix of industries, against the next quarter."""
    industries, known = read("ff_10_industries") / 100, read("ff_factors") / 100
    market = (known["Mkt-RF"] + known["RF"]).rename("market")
    returns, known = np.log1p(industries.join(market)), known[["Mkt-RF", "SMB", "HML", "Mom"]]
    rng, found = np.random.default_rng(0), []
    for year in range(1990, 2025):
        weights = pd.Series(rng.dirichlet(np.full(10, 0.3)), industries.columns)
        past, then = returns.loc[: str(year - 1)], slice(f"{year}-01", f"{year}-03")
        fund = {"nav": 1, "benchmark": "market", "window": 1000, "vol": "gjr", "dist": "t"}
        book = volfit.portfolio(past, weights, **fund)
        split, pnl = book.by_factor(known.loc[: str(year - 1)]), industries.loc[then] @ weights
        rest = pnl - known.loc[then] @ split["exposure"][:-1]
        hedge = book.hedges(["market"]).iloc[0]
        hedged = pnl + hedge["amount"] * market.loc[then]
        found.append(
            {
                "specific share, forecast": split.at["specific", "share"],
                "specific share, realised": rest.cov(pnl) / pnl.var(),
                "tracking error, forecast": book.tracking_error(),
                "tracking error, realised": (pnl - market.loc[then]).std() * 252**0.5,
                "volatility left by the hedge, forecast": hedge["volatility"]
                / book.risk().volatility,
                "volatility left by the hedge, realised": hedged.std() / pnl.std(),
            }
        )
    print(pd.DataFrame(found).mean().round(3).to_string())


def speed(count=5000, sample=20):
    """QuantLib keeps its instruments, and reprices them on a relinked curve and new quotes."""
    import QuantLib as ql

    prices, rng = quotes(1500), np.random.default_rng(0)
    today, returns = prices.index[-1].date(), returns_of(prices)
    days, lives = (rng.integers(30, most, count).tolist() for most in (10_900, 730))
    bond_terms = [(today + timedelta(d), int(rng.integers(1, 56)) / 8, 2) for d in days]
    option_terms = [
        (str(rng.choice(["call", "put"])), 5.0 * int(rng.integers(600, 1000)), today + timedelta(d))
        for d in lives
    ]
    rows = [
        {"series": "UST", "type": "bond", "amount": 1e5, "maturity": maturity, "coupon": coupon}
        for maturity, coupon, _ in bond_terms
    ] + [
        {"series": "SPX", "type": kind, "quantity": -10, "strike": k, "expiry": e, "implied": "VIX"}
        for kind, k, e in option_terms
    ]
    more = {"levels": list(TENORS), "prices": prices, "vol": "gjr", "dist": "t"}
    more["curves"] = {"UST": {"kind": "zero", "tenors": TENORS}}
    volfit.portfolio(returns, [rows[0], rows[-1]], **more).risk(horizon=10)  # compiled and loaded
    start = time.process_time()
    book = volfit.portfolio(returns, rows, **more)
    for horizon in 1, 10:
        book.risk(horizon=horizon)
    ours, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    moves = pd.concat([book.moves(1), book.moves(10)])

    handle, spot, volatility = ql.RelinkableYieldTermStructureHandle(), *map(ql.SimpleQuote, (1, 1))
    market = ql.QuoteHandle(spot), ql.QuoteHandle(volatility), handle
    held = [quantlib.bond(today, *terms, handle) for terms in bond_terms]
    held += [quantlib.option(*terms, *market) for terms in option_terms]
    start = time.process_time()
    for _, move in moves.sample(sample, random_state=0).iterrows():
        handle.linkTo(
            quantlib.zero_curve(today, TENORS.values(), [*(prices.iloc[-1] + move)[list(TENORS)]])
        )
        spot.setValue(4000 * np.exp(move["SPX"]))
        volatility.setValue(0.2 * np.exp(move["VIX"]))
        sum(each.NPV() for each in held)
    theirs = (time.process_time() - start) / sample * len(moves)
    print(
        f"{count:,} bonds and {count:,} options in {len(moves):,} scenarios: {ours:.1f} s of CPU "
        f"with fits and contributions, and {peak / 2**20:.2f} GB. QuantLib, from {sample} "
        f"scenarios: {theirs:,.0f} s, {theirs / ours:.0f} times as long."
    )


if __name__ == "__main__":
    for part in sys.argv[1:] or ("speed", "market", "coverage", "factors"):
        globals()[part]()
