"""Positions together: scenarios of their P&L, and each one's share of the VaR and ES."""

from volfit.portfolios.contributions import PortfolioRisk, portfolio_risk
from volfit.portfolios.scenarios import Position, Scenarios
