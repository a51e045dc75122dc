"""Waves, ageing, repayment, migration and grades without defaults, against known truth."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import integrate, optimize, stats
from scipy.linalg import expm
from statsmodels.duration.survfunc import CumIncidenceRight

import volfit
from tests.credit import books
from tests.credit.books import AS_OF


@pytest.fixture
def random():
    return np.random.default_rng(0)


def codes(result):
    return {flag.code for flag in result.flags}


@pytest.mark.parametrize(
    ("correlation", "memory", "least"), [(0, 0, 0.94), (0.12, 0, 0.94), (0.12, 0.5, 0.91)]
)
def test_the_interval_covers_with_and_without_waves(random, correlation, memory, least):
    truth = -np.log(0.99)
    years = [
        pd.DataFrame(books.counts(random, 5000, 0.01, correlation, memory)) for _ in range(1000)
    ]
    table = volfit.default_rate(
        pd.concat(years, keys=range(1000), names=["trial", None]).reset_index(0), by="trial"
    )
    low, high = np.array([group.interval() for group in table.groups.values()]).T
    exact = np.array([group.exact_interval() for group in table.groups.values()]).T
    assert np.mean((low <= truth) & (truth <= high)) >= least
    assert (low <= exact[0] * (1 + 1e-12)).all() and (high >= exact[1] * (1 - 1e-12)).all()
    if not correlation:
        assert np.mean((high - low) / (exact[1] - exact[0])) < 1.25
    rates, errors = np.array([(group.rate, group.std_error) for group in table.groups.values()]).T
    # The rates are skewed, so two errors either way cover less often than the interval does.
    assert np.mean(np.abs(rates - truth) < 2 * errors) > 0.8
    assert np.median(errors) < 1.5 * rates.std()


@pytest.mark.parametrize(
    ("sectors", "least", "most"),
    [
        ({"correlation": 0}, 0.01, 0.08),
        ({"correlation": 0.12, "shared": True}, 0.01, 0.08),
        ({"correlation": 0.04, "memory": 0.5}, 0.01, 0.1),
        ({"correlation": 0.12, "shared": True, "riskier": 1.5}, 0.9, 1),
    ],
)
def test_waves_are_not_taken_for_a_difference_between_groups(random, sectors, least, most):
    found = (volfit.default_rate(books.sectors(random, **sectors), by="sector") for _ in range(200))
    assert least <= np.mean([each.test_equal_rates().p_value < 0.05 for each in found]) <= most


def test_groups_from_separate_years_are_compared_across_them(random):
    years = pd.DataFrame(books.counts(random, 50_000, 0.01, 0.02, years=20))
    years["decade"] = years["year"] // 10
    assert volfit.default_rate(years, by="decade").test_equal_rates().p_value > 0.05
    years.loc[10:, "defaults"] *= 5
    assert volfit.default_rate(years, by="decade").test_equal_rates().p_value < 0.01


def test_the_generator_has_the_errors_of_its_waves(random):
    loans = books.in_waves(random, 5000, 0.05, 0.12, one_vintage=True)
    rows = {"B": loans["start"], "D": loans["end"].dropna()}
    history = pd.concat(rows, names=["rating", "id"]).rename("date").reset_index()
    result = volfit.default_rate(history, as_of=AS_OF)
    assert result.migration.std_errors.loc["B"].tolist() == pytest.approx([result.std_error] * 2)
    assert result.std_error > 3 * np.sqrt(result.events) / result.exposure


def test_the_asset_correlation_and_a_bad_year(random):
    result = volfit.default_rate(pd.DataFrame(books.counts(random, 5000, 0.02, 0.12, years=150)))
    assert result.waves.low < 0.12 < result.waves.high < result.waves.low + 0.07
    bad = np.quantile(books.yearly_pds(random, 0.02, 0.12, years=20_000), 0.99)
    assert result.bad_year() == pytest.approx(-np.log1p(-bad), rel=0.2)


@pytest.mark.parametrize(("n", "chance", "correlation"), [(5000, 0.01, 0.12), (300, 0.02, 0)])
def test_the_worst_year_in_100_is_passed_in_at_most_2(random, n, chance, correlation):
    tables = (pd.DataFrame(books.counts(random, n, chance, correlation)) for _ in range(40))
    rates = np.array([volfit.default_rate(table).bad_year() for table in tables])
    passed = [books.share_worse(rate, n, chance, correlation) for rate in rates]
    assert np.mean(passed) <= 0.02
    assert books.share_worse(np.median(rates) / 2, n, chance, correlation) > 0.01  # nor far above


def test_a_groups_bad_year_allows_for_waves_of_its_own(random):
    found = (volfit.default_rate(books.sectors(random, 0.12), by="sector") for _ in range(20))
    passed = [books.share_worse(each.bad_year(group="z"), 5000, 0.01, 0.12) for each in found]
    assert np.mean(passed) <= 0.02


def test_without_waves_or_doubt_a_bad_year_is_poissons():
    defaults = stats.poisson.ppf((np.arange(400) + 0.5) / 400, 4)
    years = pd.DataFrame({"year": 1800 + np.arange(400), "obligors": 1000, "defaults": defaults})
    assert 1000 * volfit.default_rate(years).bad_year() == pytest.approx(9.5, rel=0.01)
    assert stats.poisson.ppf(0.99, 4) == 9


def test_one_decade_of_sp_counts_bounds_the_years_of_the_other(reference_data):
    counts = pd.read_csv(reference_data / "credit" / "sp_defaults_1981_2000.csv")
    decades = [volfit.default_rate(decade) for decade in (counts[:10], counts[10:])]
    passed = [
        (other.groups[grade].by_year().rate > one.bad_year(group=grade)).sum()
        for one, other in (decades, decades[::-1])
        for grade in one.groups
    ]
    assert sum(passed) <= 2  # of 100


@pytest.mark.parametrize(("n", "years"), [(20_000, 1), (20_000, 2), (400, 1)])
def test_the_interval_covers_with_too_few_years_to_show_waves(random, n, years):
    tables = (pd.DataFrame(books.counts(random, n, 0.01, 0.12, 0, years)) for _ in range(300))
    low, high = np.array([volfit.default_rate(table).interval() for table in tables]).T
    assert np.mean((low <= -np.log(0.99)) & (-np.log(0.99) <= high)) >= 0.93


def test_a_grade_with_few_defaults_ages_as_the_book_does(random):
    found = (
        volfit.default_rate(books.with_new_grade(random), by="grade", as_of=AS_OF, horizons=5)
        for _ in range(60)
    )
    grades = [each.groups["new"] for each in found]
    assert {grade.basis for grade in grades} == {"by_age"} and any(not g.events for g in grades)
    assert np.mean([grade.pd(5) for grade in grades]) == pytest.approx(0.027, rel=0.25)
    low, high = np.array([grade.pd_interval(5) for grade in grades]).T
    assert np.mean((low <= 0.027) & (high >= 0.027)) >= 0.95


def test_a_grade_with_many_defaults_ages_in_its_own_way(random):
    grades = {"rising": books.ageing(random, 60_000, 8), "flat": books.steady(random, 30_000)}
    book = pd.concat(grades, names=["grade", None]).reset_index(0)
    flat = volfit.default_rate(book, by="grade", as_of=AS_OF).groups["flat"]
    assert [flat.pd(1), flat.pd(5)] == pytest.approx(-np.expm1([-0.03, -0.15]), rel=0.07)


def test_the_asset_correlation_of_sp_counts_is_the_binomial_mle(reference_data):
    counts = pd.read_csv(reference_data / "credit" / "sp_defaults_1981_2000.csv")
    z = np.linspace(-8, 8, 801)[:, None]

    def loss(x):
        chances = stats.binom.pmf(
            counts.Bdefaults, counts.Bobligors, stats.norm.cdf(x[0] + x[1] * z)
        )
        return -np.log(integrate.trapezoid(chances * stats.norm.pdf(z), z, axis=0)).sum()

    loading = optimize.minimize(loss, [-1.7, 0.3], method="Nelder-Mead").x[1]
    result = volfit.default_rate(counts[["year", "Bobligors", "Bdefaults"]])
    assert result.asset_correlation == pytest.approx(loading**2 / (1 + loading**2), abs=0.002)
    assert result.pd() == pytest.approx(counts.Bdefaults.sum() / counts.Bobligors.sum())


def test_each_year_has_its_own_defaults_and_time(random):
    book = books.in_waves(random, 3000, 0.03, 0.12)
    years = volfit.default_rate(book, as_of=AS_OF).by_year()
    assert list(years.index) == list(range(2010, 2020))
    for year in (2010, 2016, 2019):
        alone = volfit.default_rate(book, since=f"{year - 1}-12-31", as_of=f"{year}-12-31")
        assert tuple(years.loc[year])[:2] == pytest.approx((alone.events, alone.exposure))


def test_waves_are_not_taken_for_ageing_nor_ageing_for_waves(random):
    wavy = (books.in_waves(random, 20_000, 0.02, 0.2) for _ in range(20))
    assert sum(volfit.default_rate(book, as_of=AS_OF).basis == "by_age" for book in wavy) <= 1
    aged = volfit.default_rate(books.ageing(random, 50_000, 8), as_of=AS_OF)
    assert aged.by_year().rate.iloc[-1] > 3 * aged.by_year().rate.iloc[0]
    assert aged.asset_correlation < 0.002


def test_a_young_book_has_its_pd_by_age(random):
    book = pd.concat([books.ageing(random, 60_000, 2), books.ageing(random, 30_000, 6)])
    result = volfit.default_rate(book, as_of=AS_OF, horizons=5)
    low, high = result.pd_interval(5)
    assert low < 0.118 < high
    assert result.pd(5) == pytest.approx(0.118, abs=0.006)  # two standard errors
    assert (result.basis, result.status, result.test_constant_hazard().p_value < 1e-9) == (
        "by_age",
        "ok",
        True,
    )
    assert volfit.default_rate(book, as_of=AS_OF, hazard="constant").pd(5) < 0.08


def test_a_pd_past_the_ages_seen_says_so(random, caplog):
    result = volfit.default_rate(books.ageing(random, 50_000, 2), as_of=AS_OF, horizons=[1, 5])
    assert (result.status, "No age past 2 years" in result.reason) == ("warning", True)
    near, far = result.to_dict()["total"]["pd"]
    assert (near["extrapolated"], far["extrapolated"]) == (False, True)
    assert far["low"] < 0.118 < far["high"]
    result.pd(10)
    assert "10-year PD goes past the oldest age" in caplog.text


def test_arrays_stay_the_textbook_estimator(random):
    lives = 5 * random.weibull(2, 2000)
    durations, defaulted = lives.clip(max=4), lives < 4
    result = volfit.default_rate(durations, defaulted)
    assert result.pd(2) == pytest.approx(-np.expm1(-2 * defaulted.sum() / durations.sum()))
    assert "hazard_varies" in codes(result)
    by_age = volfit.default_rate(durations, defaulted, hazard="auto")
    assert by_age.pd(2) == pytest.approx(np.mean(lives < 2), abs=0.002)


def test_the_age_test_seldom_fails_a_constant_hazard(random):
    lives = random.exponential(20, 100_000)
    ends = np.minimum(lives, random.uniform(0, 8, lives.size))
    result = volfit.default_rate(ends, lives == ends, by=np.arange(lives.size) % 500)
    p_values = np.array([group.test_constant_hazard().p_value for group in result.groups.values()])
    assert 0.02 < np.mean(p_values < 0.05) < 0.07


def test_the_incidence_allows_for_repayment(random):
    result = volfit.default_rate(books.steady(random, 100_000), as_of=AS_OF, horizons=[5, 20])
    for years in (5, 20):
        low, high = result.incidence_interval(years)
        assert low < 0.03 / 0.23 * -np.expm1(-0.23 * years) < high < 1.1 * low
    assert result.table().loc["all", ["pd_5y", "incidence_5y"]].tolist() == pytest.approx(
        [0.139, 0.089], rel=0.03
    )
    assert "Incidence is the share of new loans that do" in result.summary()


def test_no_loan_defaults_after_its_maturity(random):
    book = books.loans(random.integers(3000, size=5000), random.exponential(10, 5000), 3.0)
    result = volfit.default_rate(book, as_of=AS_OF)
    assert result.incidence(5) == pytest.approx(result.pd(3), rel=0.005)


def test_the_curves_agree_with_scipy_and_statsmodels(random):
    ages, causes = random.integers(1, 60, 500) / 12, random.integers(3, size=500)
    status = np.array(["current", "default", "prepaid"])[causes]
    curve = volfit.default_rate(ages, status).curve()
    at = curve.index + 1e-6
    theirs = stats.ecdf(stats.CensoredData.right_censored(ages, causes != 1)).sf
    bounds = theirs.confidence_interval(method="log-log")
    for column, survival in {
        "kaplan_meier": theirs,
        "low": bounds.high,
        "high": bounds.low,
    }.items():
        assert curve[column].to_numpy() == pytest.approx(1 - survival.evaluate(at), abs=1e-12)
    incidence = CumIncidenceRight(ages, causes)
    expected = incidence.cinc[0][incidence.times.searchsorted(at) - 1]
    assert curve.incidence.to_numpy() == pytest.approx(expected, abs=1e-12)


def test_the_curves_with_late_entry():
    status = ["default", "prepaid", "default", "current", "default"]
    curve = volfit.default_rate([1, 2, 3, 4, 4], status, entry=[0, 0, 0, 1, 3]).curve()
    assert curve.at_risk.tolist() == [3, 2, 2]
    assert curve.kaplan_meier.tolist() == pytest.approx([1 / 3, 2 / 3, 5 / 6])
    assert curve.incidence.tolist() == pytest.approx([1 / 3, 5 / 9, 2 / 3])


def test_the_plot_draws_the_curves(random):
    result = volfit.default_rate(books.steady(random, 500), as_of=AS_OF)
    net, gross, _ = (line.get_ydata()[-1] for line in result.plot(Figure().add_subplot()).lines)
    assert [net, gross] == result.curve()[["kaplan_meier", "incidence"]].iloc[-1].tolist()


def test_the_one_pd_allows_for_migration(random):
    actions = books.history(random, 5000)
    result = volfit.default_rate(actions, as_of=AS_OF, horizons=5, level=0.99)
    table, truth = result.table(), expm(5 * books.GENERATOR)[:3, 3]
    assert table.pd_5y.to_numpy() == pytest.approx(result.transition(5)["D"].to_numpy()[:3])
    assert ((table.pd_5y_low < truth) & (truth < table.pd_5y_high)).all()
    split = volfit.default_rate(
        actions.assign(half=actions.id % 2), by=["half", "rating"], as_of=AS_OF
    )
    alone = volfit.default_rate(actions[actions.id % 2 == 1], as_of=AS_OF)
    assert split.groups["1", "BB"].pd(5) == pytest.approx(alone.groups["BB"].pd(5))


def test_the_interval_with_migration_is_as_wide_as_the_sampling_error(random):
    actions = books.history(random, 2000)
    actions = actions.assign(date=(actions.date - actions.date.min()).dt.days)
    result = volfit.default_rate(actions, unit="days")
    moves, years = result.migration.counts.to_numpy()[:3], result.migration.exposure.to_numpy()[:3]
    draws = np.zeros((2000, 4, 4))
    draws[:, :3] = random.poisson(moves, (2000, 3, 4)) / years[:, None]
    draws -= np.eye(4) * draws.sum(axis=2, keepdims=True)
    expected = np.quantile(expm(5 * draws)[:, 1, 3], [0.025, 0.975])
    assert result.groups["BB"].pd_interval(5) == pytest.approx(expected, rel=0.015)


def graded(defaults, years, names, **options):
    flags = np.concatenate([np.arange(n) < d for d, n in zip(defaults, years, strict=True)])
    by = {"grade": np.repeat(names, years)}
    return volfit.default_rate(np.ones(flags.size), flags, by=by, **options).prudent


def test_without_defaults_the_bounds_are_pluto_and_tasches():
    bounds = graded([0, 0, 0], [100, 400, 300], ["A", "B", "C"], level=0.9)
    expected = [1 - 0.1 ** (1 / names) for names in (800, 700, 300)]
    assert -np.expm1(-np.array([*bounds.values()])) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("grades", "options"),
    [
        (["AAA", "AA", "A", "CCC"], {}),
        ([1, 2, 3, 10], {}),
        ([10, 3, 2, 1], {}),
        (["top", "good", "fair", "weak"], {"grades": ["top", "good", "fair", "weak"]}),
    ],
)
def test_a_top_grades_bound_is_ordered_and_not_set_by_the_worst(grades, options):
    bounds = graded([0, 0, 1, 60], [50, 950, 2000, 300], grades, **options)
    expected = stats.chi2.ppf(0.95, [4, 4, 4, 122]) / 2 / np.array([3000, 2950, 2000, 300])
    assert [bounds[str(grade)] for grade in grades] == pytest.approx(expected)


def test_groups_without_an_order_have_no_prudent_bound():
    assert graded([0, 1], [10, 10], ["retail", "energy"]) == {}


def test_a_small_groups_bad_year_allows_for_the_error_in_its_rate():
    years = pd.DataFrame({"year": [2021, 2022, 2023]})
    large = years.assign(grade="large", obligors=1_000_000, defaults=10_000)
    small = years.assign(grade="small", obligors=1000, defaults=10)[:1]
    result = volfit.default_rate(pd.concat([large, small]), by="grade")
    # Its next year's count, given Jeffreys' posterior of its rate from one year.
    assert 1000 * result.bad_year(group="small") >= stats.nbinom(10.5, 0.5).ppf(0.99) - 1
