"""Books simulated from known truth, for the tests and the benchmarks."""

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import ndtr, ndtri

YEAR = 365.25
FIRST_DAY, AS_OF = np.datetime64("2010-01-01"), "2019-12-31"
DAYS = 3651  # from the one to the other
RATINGS = ["A", "BB", "B", "D"]
GENERATOR = np.array(
    [[-0.101, 0.1, 0, 0.001], [0.05, -0.21, 0.15, 0.01], [0, 0.1, -0.22, 0.12], [0, 0, 0, 0]]
)


def loans(starts, to_default, to_repayment=np.inf):
    """Loan records at AS_OF, from the days on which they start and the years to each end."""
    ends = starts + np.ceil(np.minimum(to_default, to_repayment).clip(max=99) * YEAR).astype(int)
    over = ends <= DAYS
    return pd.DataFrame(
        {
            "start": FIRST_DAY + starts.astype("m8[D]"),
            "end": np.where(over, FIRST_DAY + ends.astype("m8[D]"), np.datetime64("NaT", "D")),
            "defaulted": (over & (to_default < to_repayment)).astype(int),
        }
    )


def steady(random, n, rate=0.03, repayment=0.2):
    waits = random.exponential(size=(2, n))
    return loans(random.integers(DAYS, size=n), waits[0] / rate, waits[1] / repayment)


def ageing(random, n, years_of_lending, pd=0.118):
    """A Weibull hazard, with this PD over five years."""
    starts = DAYS - random.integers(1, int(years_of_lending * YEAR), n)
    return loans(starts, 5 * (random.exponential(size=n) / -np.log(1 - pd)) ** (1 / 1.8))


def with_new_grade(random, n=5000):
    """An ageing book, and a grade with a five-year PD of 2.7% that has been lent to for a year."""
    grades = {"old": ageing(random, n, 8), "new": ageing(random, 2000, 1, pd=0.027)}
    return pd.concat(grades, names=["grade", None]).reset_index(0)


def share_worse(rate, n, pd, correlation):
    """The exact share of years in which so many names default at a higher rate than this."""
    factors = np.linspace(-6, 6, 1201)
    pds = ndtr((ndtri(pd) + np.sqrt(correlation) * factors) / np.sqrt(1 - correlation))
    worse = stats.binom.sf(np.floor(n * -np.expm1(-rate)), n, pds)
    return np.average(worse, weights=stats.norm.pdf(factors))


def yearly_pds(random, pd, correlation, memory=0.0, years=10):
    factors = random.standard_normal(years)
    for year in range(1, years):
        factors[year] = memory * factors[year - 1] + np.sqrt(1 - memory**2) * factors[year]
    return ndtr((ndtri(pd) + np.sqrt(correlation) * factors) / np.sqrt(1 - correlation))


def in_waves(random, n, pd, correlation, memory=0.0, one_vintage=False):
    """Ten years in which every loan has the year's PD, from Vasicek's model."""
    hazard = np.append(0, np.cumsum(-np.log1p(-yearly_pds(random, pd, correlation, memory))))
    eves = np.linspace(-1, DAYS, 11)
    starts = np.zeros(n, int) if one_vintage else random.integers(DAYS, size=n)
    fatal = np.interp(starts, eves, hazard) + random.exponential(size=n)
    to_default = (np.interp(fatal, hazard, eves, right=np.inf) - starts) / YEAR
    return loans(starts, to_default, np.inf if one_vintage else random.exponential(5, n))


def counts(random, n, pd, correlation, memory=0.0, years=10):
    defaults = random.binomial(n, yearly_pds(random, pd, correlation, memory, years))
    return {"year": 2020 - years + np.arange(years), "obligors": n, "defaults": defaults}


def sectors(random, correlation, memory=0.0, shared=False, riskier=1.0):
    """Three that grow differently, with one PD but for the first's, and waves shared or not."""
    growth = np.linspace(0.1, 1.9, 10)
    names = (5000 * np.array([growth, growth[::-1], np.ones(10)])).astype(int)
    pds = np.array([yearly_pds(random, 0.01, correlation, memory) for _ in range(3)])
    defaults = random.binomial(names, (pds[:1] if shared else pds) * [[riskier], [1], [1]])
    index = pd.MultiIndex.from_product([list("xyz"), range(2010, 2020)], names=["sector", "year"])
    return pd.DataFrame({"obligors": names.flat, "defaults": defaults.flat}, index).reset_index()


def tape(book):
    """A row for each loan at each month's end, up to the one at which it is seen to have ended."""
    first, last = (
        book[column].fillna(pd.Timestamp(AS_OF)).to_numpy().astype("M8[M]")
        for column in ("start", "end")
    )
    lengths = (last - first).astype(int) + 1
    loan = np.repeat(np.arange(len(book)), lengths)
    age = np.arange(loan.size) - (lengths.cumsum() - lengths)[loan]
    ended = (age == lengths[loan] - 1) & book["end"].notna().to_numpy()[loan]
    status = ended * (1 + book["defaulted"].to_numpy()[loan])
    return pd.DataFrame(
        {
            "loan_id": loan,
            "report_date": (first[loan] + (age + 1).astype("m8[M]")).astype("M8[D]")
            - np.timedelta64(1, "D"),
            "origination_date": book["start"].to_numpy()[loan],
            "status": pd.Categorical.from_codes(status, ["Current", "Prepaid", "Default"]),
        }
    )


def with_cures(random, n, rate=0.02, cure=1.5, redefault=0.6):
    """A tape of days past due, and whether each loan ever defaulted. None is repaid."""
    months = pd.date_range("2015-01-31", periods=61, freq="ME")
    in_default, ever, days = np.zeros(n, bool), np.zeros(n, bool), [np.zeros(n, int)]
    for _ in months[1:]:
        leaving = np.where(in_default, cure, np.where(ever, redefault, rate))
        in_default = in_default ^ (random.random(n) < -np.expm1(-leaving / 12))
        ever |= in_default
        days.append(90 * in_default)
    rows = {"loan_id": np.tile(range(n), 61), "date": months.repeat(n), "dpd": np.hstack(days)}
    return pd.DataFrame(rows), ever


def history(random, n):
    """Rating actions under GENERATOR."""
    names, days, states = (
        np.arange(n),
        random.integers(DAYS // 2, size=n),
        random.integers(3, size=n),
    )
    chances = np.cumsum(GENERATOR[:3].clip(0) / -GENERATOR.diagonal()[:3, None], axis=1)
    steps = []
    while names.size:
        ratings = np.array(RATINGS)[states]
        steps.append(
            pd.DataFrame({"id": names, "date": FIRST_DAY + days.astype("m8[D]"), "rating": ratings})
        )
        names, days, states = (each[states < 3] for each in (names, days, states))
        days = days + np.ceil(random.exponential(YEAR / -GENERATOR[states, states])).astype(int)
        states = (random.random((names.size, 1)) > chances[states, :3]).sum(axis=1)
        names, days, states = (each[days <= DAYS] for each in (names, days, states))
    return pd.concat(steps, ignore_index=True)
