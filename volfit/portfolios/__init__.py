"""Positions together: scenarios of their P&L, their VaR and ES, and each one's share of those.

    market -> joint forecast, or history -> scenarios -> instrument.pnl -> sums by book
              (one calendar, gaps filled)

Nothing before `pnl` knows an amount, so every book, contribution and what-if reads the same
scenarios.
"""

from volfit.portfolios.entry import portfolio
from volfit.portfolios.measures import PortfolioRisk
from volfit.portfolios.result import Portfolio
