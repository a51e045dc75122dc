from .analysis.attribution import Diff as Diff, diff as diff
from .analysis.trades import WhatIf as WhatIf, open_portfolio as open_portfolio, what_if as what_if
from .backtesting import (
    Backtest as Backtest,
    Comparison as Comparison,
    Evidence as Evidence,
    MarginBacktest as MarginBacktest,
    backtest as backtest,
    backtest_margin as backtest_margin,
    backtest_portfolio as backtest_portfolio,
    backtest_var as backtest_var,
    compare as compare,
)
from .credit import default_rate as default_rate
from .credit.result import DefaultRate as DefaultRate
from .display import Summary as Summary
from .errors import (
    InputError as InputError,
    SettingError as SettingError,
    VolfitError as VolfitError,
)
from .estimators import mle as mle, mom as mom, ols as ols, rank_distributions as rank_distributions
from .estimators.moments import MomentFit as MomentFit
from .estimators.ranking import Ranking as Ranking
from .estimators.regression import Regression as Regression
from .estimators.result import DistributionFit as DistributionFit
from .fitting import (
    Fit as Fit,
    Model as Model,
    Panel as Panel,
    Regressor as Regressor,
    Selection as Selection,
    fit as fit,
    fit_panel as fit_panel,
    select as select,
)
from .fitting.uncertainty.bootstrap import Bootstrap as Bootstrap
from .fitting.uncertainty.crosscheck import Crosscheck as Crosscheck
from .flags import Flag as Flag
from .forecasting import Forecaster as Forecaster, Simulation as Simulation
from .inference.intervals import RatioTest as RatioTest
from .ingest import (
    read_events as read_events,
    read_realised as read_realised,
    read_returns as read_returns,
)
from .ingest.events import Events as Events
from .multivariate import MultivariateFit as MultivariateFit, fit_multivariate as fit_multivariate
from .pipeline import open_store as open_store, run as run
from .portfolios import (
    Portfolio as Portfolio,
    PortfolioRisk as PortfolioRisk,
    portfolio as portfolio,
)
from .portfolios.margin import Margin as Margin
from .portfolios.stress import Stress as Stress
from .risk import Risk as Risk
from .store import Store as Store
from .store.records import Run as Run
from .validation.backtest import validate as validate
from .validation.pinning import (
    Verification as Verification,
    pin as pin,
    reproduce as reproduce,
    verify as verify,
)

__version__: str
