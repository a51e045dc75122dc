"""The same instruments, built and priced by QuantLib alone. The benchmark times these too."""

import numpy as np
import QuantLib as ql

ACTUAL = ql.Actual365Fixed()


def day_of(day):
    return ql.Date(day.day, day.month, day.year)


def zero_curve(today, years, percents):
    """Flat before the first tenor and after the last."""
    ql.Settings.instance().evaluationDate = now = day_of(today)
    dates = [now, *(now + round(365 * each) for each in years), now + 365 * 80]
    rates = [each / 100 for each in (percents[0], *percents, percents[-1])]
    return ql.ZeroCurve(dates, rates, ACTUAL)


def schedule(start, end, frequency):
    rule = ql.NullCalendar(), ql.Unadjusted, ql.Unadjusted, ql.DateGeneration.Backward, True
    return ql.Schedule(start, end, ql.Period(12 // frequency, ql.Months), *rule)


def par_curve(today, years, percents):
    ql.Settings.instance().evaluationDate = now = day_of(today)
    helpers = [
        ql.FixedRateBondHelper(
            ql.QuoteHandle(ql.SimpleQuote(100)),
            0,
            100,
            schedule(now, now + ql.Period(round(12 * each), ql.Months), 2),
            [percent / 100],
            ql.ActualActual(ql.ActualActual.ISMA),
            ql.Unadjusted,
        )
        for each, percent in zip(years, percents, strict=True)
    ]
    return ql.PiecewiseLinearZero(now, helpers, ACTUAL)


def bond(today, maturity, coupon, frequency, handle, counter=None, settlement=0):
    made = ql.FixedRateBond(
        settlement,
        100,
        schedule(day_of(today) - 800, day_of(maturity), frequency),
        [coupon / 100],
        counter or ql.ActualActual(ql.ActualActual.ISMA),
        ql.Unadjusted,
    )
    made.setPricingEngine(ql.DiscountingBondEngine(handle))
    return made


def option(kind, strike, expiry, spot, volatility, handle, dividend=0.0):
    """`spot` and `volatility` are handles of quotes."""
    payoff = ql.PlainVanillaPayoff(ql.Option.Call if kind == "call" else ql.Option.Put, strike)
    made = ql.VanillaOption(payoff, ql.EuropeanExercise(day_of(expiry)))
    income = ql.YieldTermStructureHandle(ql.FlatForward(0, ql.NullCalendar(), dividend, ACTUAL))
    surface = ql.BlackConstantVol(0, ql.NullCalendar(), volatility, ACTUAL)
    process = ql.BlackScholesMertonProcess(
        spot, income, handle, ql.BlackVolTermStructureHandle(surface)
    )
    made.setPricingEngine(ql.AnalyticEuropeanEngine(process))
    return made


def black(kind, spot, strike, years, volatility, rate, dividend=0.0):
    side = ql.Option.Call if kind == "call" else ql.Option.Put
    forward = spot * np.exp((rate - dividend) * years)
    return ql.blackFormula(side, strike, forward, volatility * years**0.5, np.exp(-rate * years))
