# A starter config: `volfit run desk.yaml`. Paths are relative to this file.
name: desk

data:
  # The sample is euro reference rates. Source: European Central Bank.
  - path: data/ecb_rates.csv   # CSV, Excel, Parquet or a glob; `volfit check desk.yaml` shows how it is read
    kind: price                # or log_return, simple_return, level (yields and spreads)
    invert: true               # the sample is in units per euro; this makes each a price in euros
    # columns: [USD, GBP]      # default: all
    # adjusted: true           # the prices have no splits, so no large move is taken for one
    # calendar: XNYS           # the exchange's holidays, so that a missing quote is noticed at once

# The best forecast. Add `pool: true` for related series, or choose one equation: {vol: gjr, dist: t}
model: {vol: auto, window: 2500}

# For single stocks, add their past and coming earnings dates: columns date, series and time (pre or post).
# events: earnings.csv

risk: {var: 0.99, es: 0.975, horizons: [1, 10]}

# Market values, negative when short, give money amounts and the portfolio's risk.
# positions: {USD: 5_000_000, GBP: -2_000_000}   # or a file of date, book, series, amount

output: out   # holds volfit.db, and for each date results.csv, results.json and report.html
