from dataclasses import replace

import numpy as np
import pytest
from arch import arch_model
from arch import univariate as arch

import volfit
from volfit.fitting.uncertainty.arch_twin import ArchTwin

VOLS = [
    ({"vol": "arch", "p": 3}, {"vol": "ARCH", "p": 3}),
    ({"vol": "garch"}, {}),
    ({"vol": "garch", "p": 2, "q": 2}, {"p": 2, "q": 2}),
    ({"vol": "gjr"}, {"o": 1}),
    ({"vol": "gjr", "o": 2}, {"o": 2}),
    ({"vol": "tarch"}, {"o": 1, "power": 1.0}),
    ({"vol": "egarch"}, {"vol": "EGARCH", "o": 1}),
    ({"vol": "egarch", "p": 2, "q": 2}, {"vol": "EGARCH", "p": 2, "o": 1, "q": 2}),
    ({"vol": "aparch"}, {"vol": "APARCH", "o": 1}),
    ({"vol": "aparch", "p": 2}, {"vol": "APARCH", "p": 2, "o": 1}),
    ({"mean": "zero"}, {"mean": "Zero"}),
    ({"mean": "arma", "ar": 2}, {"mean": "AR", "lags": 2}),
    ({"vol": "gjr", "dist": "skewt"}, {"o": 1, "dist": "skewt"}),
    ({"vol": "gjr", "dist": "ged"}, {"o": 1, "dist": "ged"}),
    ({"vol": "gjr", "dist": "normal"}, {"o": 1, "dist": "normal"}),
]


@pytest.mark.parametrize(("ours", "theirs"), VOLS, ids=lambda s: "-".join(map(str, s.values())))
def test_the_likelihood_is_archs_at_the_same_parameters(sp500, ours, theirs):
    fit = volfit.fit(sp500, **{"dist": "t"} | ours)
    twin = arch_model(sp500, **{"dist": "t"} | theirs).fix(fit.params.to_numpy())
    assert fit.loglik == pytest.approx(twin.loglikelihood, rel=1e-10)
    np.testing.assert_allclose(fit.volatility, twin.conditional_volatility.dropna(), rtol=1e-8)
    check = fit.crosscheck()
    if ours.get("vol") in ("tarch", "aparch") and check.verdict != "agrees":
        # These two limit their true persistence, and have a kink that arch steps over.
        assert "outside arch's constraints" in check.reason or "step over" in check.reason
    else:
        assert check.verdict == "agrees" or "step over a bound or a kink" in check.reason
        assert check.arch_loglik == pytest.approx(fit.loglik, abs=0.01)
    assert check.arch_loglik < fit.loglik + 0.01


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"dist": "t"},
        {"vol": "gjr", "dist": "skewt"},
        {"vol": "ewma"},
        {"vol": "ewma", "decay": "estimate", "dist": "t"},
        {"mean": "arma", "ar": 1},
        {"in_mean": "volatility"},
        {"in_mean": "variance"},
    ],
    ids=str,
)
def test_the_crosscheck_agrees_on_decimal_returns(sp500, settings):
    check = volfit.fit(sp500 / 100, **settings).crosscheck()
    assert check.verdict == "agrees", check.reason
    np.testing.assert_allclose(check.table["arch"], check.table["volfit"], rtol=0.01, atol=1e-7)


def test_sandwich_errors_are_archs(sp500):
    theirs = arch_model(sp500).fit(disp="off")
    np.testing.assert_allclose(volfit.fit(sp500).std_errors(), theirs.std_err, rtol=2e-3)


def test_a_mean_regressor_is_archs_once_lagged(sp500, vix):
    fit = volfit.fit(sp500, mean_regressors=[volfit.Regressor(vix, lag=1)])
    lagged = vix.shift(1).reindex(fit.returns.index)
    twin = arch.ARX(fit.returns, lagged.to_frame(), volatility=arch.GARCH())
    assert fit.loglik == pytest.approx(twin.fix(fit.params.to_numpy()).loglikelihood, rel=1e-10)
    assert fit.crosscheck().verdict == "agrees"


def test_arch_stopping_on_a_lower_peak_is_told_apart(rates):
    check = volfit.fit(rates["CHF"][:"2015-01-15"][-2500:]).crosscheck()
    assert check.verdict == "arch_lower_peak"


def test_what_arch_lacks_is_not_comparable(sp500):
    check = volfit.fit(sp500, vol="ngarch").crosscheck()
    assert (check.verdict, check.reason) == ("not_comparable", "arch has no vol 'ngarch'.")


def test_a_cap_on_persistence_is_not_comparable(sp500):
    check = volfit.fit(sp500, max_persistence=0.9).crosscheck()
    assert check.verdict == "not_comparable"
    assert "outside volfit's constraints" in check.reason


def test_wrong_errors_would_disagree(sp500, monkeypatch):
    right = ArchTwin.our_plain_errors
    monkeypatch.setattr(ArchTwin, "our_plain_errors", lambda twin: 1.1 * right(twin))
    assert volfit.fit(sp500).crosscheck().verdict == "disagrees"


def test_a_wrong_likelihood_would_disagree(sp500):
    fit = volfit.fit(sp500)
    optimum = fit._estimation.optimum
    point = replace(optimum.peak.point, value=optimum.peak.point.value + 1)
    wrong = replace(optimum, peak=replace(optimum.peak, point=point))
    assert (
        replace(fit, _estimation=replace(fit._estimation, optimum=wrong)).crosscheck().verdict
        == "disagrees"
    )


def test_finer_differences_of_archs_likelihood_give_our_errors(sp500):
    fit = volfit.fit(sp500 / sp500.std(ddof=0), dist="t")  # the twin's unit
    twin = ArchTwin(fit._estimation, fit._observations.fitted)
    np.testing.assert_allclose(twin.refined_errors_at_ours(), fit.std_errors(), rtol=2e-3)
