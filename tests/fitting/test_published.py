"""Other people's results on public series, to the digits that docs/validation.md claims."""

import numpy as np
import pandas as pd
import pytest

import volfit

# Fiorentini, Calzolari and Panattoni (1996); longer figures from C. Cummins' TSP benchmarks.
FCP_COEFFICIENTS = [-0.00619040837994, 0.0107613978518, 0.153134061820, 0.805973670305]
FCP_ERRORS = {
    "sandwich": [0.0091893540, 0.006493186, 0.053531703, 0.07246145],
    "bollerslev_wooldridge": [0.008730924687, 0.00312363751, 0.027321934, 0.030150886],
    "hessian": [0.00846212, 0.00285271, 0.0265228, 0.0335527],
    "opg": [0.00843359, 0.00132298, 0.0139737, 0.0165604],
}
FCP_DIGITS = {"sandwich": 7.6, "bollerslev_wooldridge": 8.6, "hessian": 5.9, "opg": 5.2}


def digits(found, published):
    """The fewest correct significant digits, as the log of the relative error, to a tenth."""
    return round(float(-np.log10(np.abs(np.asarray(found) / published - 1).max())), 1)


def test_fcp_coefficients(dem_gbp):
    fit = volfit.fit(dem_gbp, presample="sample")
    assert fit.converged
    assert digits(fit.params, FCP_COEFFICIENTS) >= 11.7
    assert fit.loglik == pytest.approx(-1106.60788104129, abs=1e-11)


@pytest.mark.parametrize(("kind", "claimed"), FCP_DIGITS.items())
def test_fcp_errors(dem_gbp, kind, claimed):
    assert (
        digits(volfit.fit(dem_gbp, presample="sample").std_errors(kind), FCP_ERRORS[kind])
        >= claimed
    )


def test_laurent_aparch(reference_data, published):
    entry = published["laurent_aparch11"]
    returns = pd.read_csv(reference_data / entry["data"])["ret"]
    fit = volfit.fit(returns, vol="aparch", presample="sample")
    assert list(fit.params.index) == entry["params"]
    assert digits(fit.params, entry["coef"]) >= 4.0
    errors, expected = fit.std_errors("hessian"), entry["se"]["hessian"]
    assert digits(errors["mu"], expected[0]) >= 2.1
    assert digits(errors.iloc[1:], expected[1:]) >= 3.6


def test_tsp_egarch(dem_gbp, published):
    entry = published["bbp_egarch11"]["tsp_e0_mean"]
    fit = volfit.fit(dem_gbp, vol="egarch", presample="sample")
    assert fit.loglik == pytest.approx(entry["loglik"], abs=3.5e-8)
    assert digits(fit.params, entry["coef"]) >= 6.8
    assert digits(fit.std_errors("hessian"), entry["se_hessian"]) >= 3.4


def test_rugarch_arma_garch(reference_data, published):
    entry = published["rugarch_arma11_garch11"]
    returns = pd.read_csv(reference_data / entry["data"])["ret"]
    fit = volfit.fit(returns, mean="arma", ar=1, ma=1, presample="sample")
    params = fit.params
    params["mu"] /= 1 - params["ar1"]  # rugarch's mu is the mean, and ours the intercept
    # rugarch sets the first day's variance to mean(e^2); here that is the day before's.
    assert fit.loglik == pytest.approx(entry["loglik"], abs=0.035)
    assert (np.abs(params - entry["coef"]) < 0.4 * np.array(entry["se_hessian"])).all()
    coefficients, errors = (pd.Series(entry[key], params.index) for key in ("coef", "se_hessian"))
    assert digits(params.drop("omega"), coefficients.drop("omega")) >= 2.3
    assert digits(fit.std_errors("hessian")[["ar1", "ma1"]], errors[["ar1", "ma1"]]) >= 2.0


def test_hard_windows_reach_the_best_known_peak(reference_data):
    from benchmarks.peaks import hard_fits

    assert hard_fits()["volfit"] >= 899 / 900


def test_a_jump_in_a_calm_year_does_not_hide_the_highest_maximum(reference_data):
    from benchmarks.reference import panel

    # The first four starts all end at least 80 lower.
    fit = volfit.fit(panel("ftse100_prices")["GKN.L"][790:5790])
    assert fit.loglik > 4804.2 and fit.crosscheck().verdict in ("agrees", "arch_lower_peak")
