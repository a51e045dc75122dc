# A pinned calibration. `volfit verify` on this file refits it and says what has moved.
# The tolerances may be edited: loglik's is absolute, and the others are relative.
pin_format: 1
config: ../credit.yaml
as_of: 2025-12-31
tolerances: {params: 0.0001, std_errors: 0.001, figures: 0.0001, loglik: 0.001}
default_rates:
  loans by grade:
    data: c541bdbd93c999ae
    status: ok
    figures: {events of all: 103.0, rate of all: 0.03574200714, high of all: 0.04459252511, pd_1y of all: 0.0351108041,
      pd_5y of all: 0.1636516246, incidence_1y of all: 0.03247407512, incidence_5y of all: 0.1156999027,
      events of A: 3.0, rate of A: 0.003623308213, high of A: 0.01058884417, pd_1y of A: 0.003616751953,
      pd_5y of A: 0.01795342307, incidence_1y of A: 0.003444062385, incidence_5y of A: 0.01329095913,
      prudent_bound of A: 0.009364629127, events of BBB: 13.0, rate of BBB: 0.0172013114, high of BBB: 0.02941476637,
      pd_1y of BBB: 0.01705421348, pd_5y of BBB: 0.08241178544, incidence_1y of BBB: 0.0154933929, incidence_5y of BBB: 0.05419583574,
      prudent_bound of BBB: 0.02734819177, events of BB: 33.0, rate of BB: 0.04390631716, high of BB: 0.06166079349,
      pd_1y of BB: 0.04295638817, pd_5y of BB: 0.1971052028, incidence_1y of BB: 0.04044987445, incidence_5y of BB: 0.1478308506,
      prudent_bound of BB: 0.0587081774, events of B: 54.0, rate of B: 0.09882255681, high of B: 0.13945396,
      pd_1y of B: 0.09409655984, pd_5y of B: 0.3898880317, incidence_1y of B: 0.08447802725, incidence_5y of B: 0.2677003056,
      prudent_bound of B: 0.1317362471, asset_correlation: 0.0}
  rating migration:
    data: eb696e31468e77ae
    status: ok
    figures: {events of all: 45.0, rate of all: 0.021466185, high of all: 0.03668304374, pd_1y of all: 0.02243046792,
      events of A: 2.0, rate of A: 0.003679322259, high of A: 0.01329097708, pd_1y of A: 0.003750231451,
      prudent_bound of A: 0.009238089969, events of BBB: 3.0, rate of BBB: 0.00504684132, high of BBB: 0.014749012,
      pd_1y of BBB: 0.00549184046, prudent_bound of BBB: 0.01300369179, events of BB: 5.0, rate of BB: 0.009697228756,
      high of BB: 0.02263009708, pd_1y of BB: 0.01245150258, prudent_bound of BB: 0.02038946089, events of B: 17.0,
      rate of B: 0.04461789962, high of B: 0.1321720903, pd_1y of B: 0.05242484842, prudent_bound of B: 0.1082039788,
      events of CCC: 18.0, rate of CCC: 0.2917979672, high of CCC: 0.4611665899, pd_1y of CCC: 0.2484124125,
      prudent_bound of CCC: 0.4327002399, asset_correlation: 0.008001862917}
versions: {volfit: 0.2.0, python: 3.11.7, numpy: 2.4.6, scipy: 1.17.1, pandas: 3.1.2, numba: 0.68.1, arch: 9.0.0,
  exchange-calendars: 4.13.6}
settings:
  seed: 0
  name: credit
  data: []
  series: {}
  regressors: []
  model:
    window: 2500
    std_errors: sandwich
    mean_regressors: []
    variance_regressors: []
    candidates: []
  risk:
    var: 0.99
    es: 0.975
    horizons: [1]
    method: fhs
    short: false
  positions: {}
  crosscheck: sample
  fallback: {days: 7}
  alerts: {var_move: 0.25, parameter_move: 2.0}
  default_rates:
  - by: [grade]
    as_of: '2025-12-31'
    horizons: [1.0, 5.0]
    path: ../data/synthetic_loans.csv
    name: loans by grade
  - {path: ../data/synthetic_ratings.csv, name: rating migration}
