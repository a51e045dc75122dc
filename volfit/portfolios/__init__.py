"""Positions together: scenarios of their P&L, their VaR and ES, and each one's share of those.

    factors (a forecaster each) -> scenarios (on one calendar, gaps filled)
                                -> dependence (rescaled to today's) -> P&L -> contributions

A scenario takes every series' residual from the same past date, which keeps their dependence, in
the tails too, without a model of it.
"""

from volfit.portfolios.contributions import PortfolioRisk
from volfit.portfolios.entry import portfolio
from volfit.portfolios.factors import Factor
from volfit.portfolios.holdings import Portfolio
