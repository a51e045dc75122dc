"""A series' result as one flat row, for results.csv and for DataFrames."""

from volfit.assessment.records import SeriesResult

_ESTIMATE_COLUMNS = ("converged", "persistence", "half_life", "long_run_volatility", "aic", "bic")


def flat_row(result: SeriesResult) -> dict[str, object]:
    """The leading columns are always there; the others only where the series has them."""
    estimate = result.estimate
    row: dict[str, object] = {
        "series": result.series,
        "status": result.status,
        "reason": result.reason,
        "volatility": result.volatility,
        "var": result.var,
        "es": result.es,
        "loglik": estimate and estimate.loglik,
        "var_level": result.var_level,
        "es_level": result.es_level,
        "kind": result.kind,
        "last_date": result.last_date,
        "forecast_date": result.forecast_date,
        "nobs": result.nobs,
        "model": estimate and estimate.label,
        "fallback": result.fallback and result.fallback.source,
        "crosscheck": result.crosscheck and result.crosscheck.verdict,
        "alerts": " ".join(alert.message for alert in result.alerts),
    }
    for figure in result.risk:
        side = "" if figure.side == "long" else f"_{figure.side}"
        days = "" if figure.horizon == 1 else f"_{figure.horizon}d"
        columns = {
            f"volatility{days}": figure.volatility,
            f"var{side}{days}": figure.var,
            f"es{side}{days}": figure.es,
            f"var{side}{days}_error": figure.var_error,
            f"es{side}{days}_error": figure.es_error,
            f"var_amount{days}": figure.var_amount,
            f"es_amount{days}": figure.es_amount,
        }
        row |= {column: value for column, value in columns.items() if value is not None}
    if result.position is not None:
        row["position"] = result.position
    for score in result.scores:
        side = "" if score.side in ("long", "fall") else f"_{score.side}"
        row |= {f"scored_days{side}": score.days, f"breaches{side}": score.breaches}
        row[f"zone{side}"] = score.zone
        if score.latest:
            row |= {"realised": score.latest.realised, f"breach{side}": score.latest.breach}
    if estimate:
        row |= {column: getattr(estimate, column) for column in _ESTIMATE_COLUMNS}
        row |= estimate.params
        row |= {f"se_{name}": error for name, error in estimate.std_errors.items()}
    return row
