"""Out-of-sample forecasts of risk, and the evidence on them.

    Design -> forecasts (rolling refits, then VaR and ES) -> Backtest (one model's tests)
           -> Comparison (models on one series) -> SeriesBacktest (its verdict)
           -> Evidence (many series)

Another system's VaR and P&L enter at `Backtest`, as arrays or through `columns`. The statistics
themselves are in `volfit.risk.backtests`.
"""

from volfit.backtesting.comparison import Comparison
from volfit.backtesting.entry import backtest, backtest_var, compare
from volfit.backtesting.evidence import Evidence
from volfit.backtesting.margins import MarginBacktest, backtest_margin
from volfit.backtesting.portfolios import backtest_portfolio
from volfit.backtesting.result import Backtest
from volfit.backtesting.verdict import SeriesBacktest
from volfit.options.backtest import Design
