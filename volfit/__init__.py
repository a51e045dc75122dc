"""Volatility models, risk figures, plain MLEs and default rates.

Names load on first use, so that importing the package, and `volfit --help`, cost nothing.
"""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"

_HOMES = {
    "errors": ("VolfitError", "InputError", "SettingError"),
    "ingest": ("read_returns", "read_realised", "read_events"),
    "fitting": ("fit", "fit_panel", "select", "Fit", "Model", "Regressor"),
    "backtesting": ("backtest", "compare", "backtest_var", "backtest_portfolio", "backtest_margin"),
    "portfolios": ("portfolio", "Portfolio"),
    "multivariate": ("fit_multivariate", "MultivariateFit"),
    "estimators": ("mle", "mom", "ols", "rank_distributions"),
    "credit": ("default_rate",),
    "forecasting": ("Forecaster",),
    "pipeline": ("run", "open_store"),
    "pipeline.settling": ("settle",),
    "pipeline.signing": ("sign",),
    "analysis.attribution": ("diff",),
    "analysis.trades": ("what_if", "open_portfolio"),
    "validation.pinning": ("reproduce", "pin", "verify"),
    "validation.backtest": ("validate",),
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names}
__all__ = list(_HOME_OF)


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'volfit' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"volfit.{_HOME_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
