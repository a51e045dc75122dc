# An FX desk's daily run, on the ECB's euro reference rates.
name: fx-desk

data:
  - path: ../data/ecb_rates.csv
    kind: price
    invert: true   # the ECB quotes units per euro; inverted, each is that currency's price in euros

model: {vol: gjr, dist: t, window: 2500}

risk: {var: 0.99, es: 0.975, horizons: [1, 10]}

# Synthetic positions, as their values in euros: long dollars and yen, short pounds and francs.
currency: EUR
positions:
  USD: 10_000_000
  GBP: -4_000_000
  JPY: 3_000_000
  CHF: -2_000_000

backtest: {days: 1000}

output: ../out/fx-desk
