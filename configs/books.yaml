# The desk of docs/tutorial.md: crude oil and currencies, in euros. Its positions are synthetic.
name: books
currency: EUR

data:
  - {path: ../data/wti.csv, kind: price, currency: USD}

fx:
  - {path: ../data/ecb_rates.csv, per: EUR}

positions: ../data/synthetic_positions.csv

model: {vol: gjr, dist: t, window: 1500}

risk: {var: 0.99, es: 0.975, horizons: [1, 10]}

limits:
  total: {var: 1_000_000}
  energy: {var: 700_000}
  fx: {es: 600_000, horizon: 10}

stress:
  worst year: {period: worst}
  autumn 2008: {replay: [2008-09-15, 2008-10-31]}
  oil falls a fifth: {shocks: {WTI: -20%}}

margin: {tool: floor}

backtest: {days: 500}

output: ../out/books
