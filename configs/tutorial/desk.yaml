# The desk of docs/guide/tutorial.md: that of ../books.yaml with two shares, on a morning that needs action.
name: tutorial
currency: EUR

data:
  - {path: ../../data/wti.csv, kind: price, currency: USD}
  - {path: ../../data/synthetic_implied.csv, kind: price}   # moves in proportion, as a price does
  - {path: ../../data/synthetic_yields.csv, kind: level}
  - {path: ../../data/synthetic_shares.csv, kind: price}

curves:
  BUND: {kind: zero, tenors: [EUR_2y, EUR_5y, EUR_10y], settlement: 2}

fx:
  - {path: ../../data/ecb_rates.csv, per: EUR}

positions:
  - ../../data/synthetic_positions.csv
  - ../../data/synthetic_share_positions.csv

model: {vol: gjr, dist: t, window: 1500}

risk: {var: 0.99, es: 0.975, horizons: [1, 10]}

nav: 50_000_000
hedges: [WTI, USD]

limits:
  total: {var_of_nav: 2%}
  energy: {var: 500_000, amber: 85%}
  fx: {es: 600_000, horizon: 10}
  rates: {stress: {rates up: 2_000_000}}

stress:
  worst year: {period: worst}
  autumn 2008: {replay: [2008-09-15, 2008-10-31]}
  oil falls a fifth: {shocks: {WTI: -20%}}
  rates up: {shocks: {BUND: 1}, others: fixed}

margin: {tool: floor}

backtest: {days: 250}

output: ../../out/tutorial
