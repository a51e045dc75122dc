"""A config put to the test: backtests of what it would have published, and pinned calibrations."""
