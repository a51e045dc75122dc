"""Calibration regression tests: record the figures, refit later, and say what moved them."""
