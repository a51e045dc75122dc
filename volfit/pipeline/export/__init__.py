"""The files that a run or a backtest leaves for people and programs."""
