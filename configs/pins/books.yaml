# A pinned calibration. `volfit verify` on this file refits it and says what has moved.
# The tolerances may be edited: loglik's is absolute, and the others are relative.
pin_format: 1
config: ../books.yaml
as_of: 2018-11-14
tolerances: {params: 0.0001, std_errors: 0.001, figures: 0.0001, loglik: 0.001}
series:
  WTI:
    data: e9bc994b77358d60
    status: ok
    model: GJR(1,1,1)-t
    loglik: 3897.960816
    params: {mu: 0.0001358666778, omega: 1.157666072e-06, alpha: 0.009295172326, gamma: 0.05107808351,
      beta: 0.9626906737, nu: 7.390143353}
    std_errors: {mu: 0.0003916330249, omega: 7.201441244e-07, alpha: 0.01356385683, gamma: 0.01445662613,
      beta: 0.01210731261, nu: 1.405451245}
    figures: {volatility: 0.02533049429, var_long_1d: 0.06729715227, es_long_1d: 0.07012857472, var_long_10d: 0.217577651,
      es_long_10d: 0.2235487407}
  GBP in EUR:
    data: 1a5ed8992bf761b0
    status: ok
    model: GJR(1,1,1)-t
    loglik: 5906.378124
    params: {mu: 4.506770087e-05, omega: 7.873855561e-08, alpha: 0.02728973203, gamma: -0.01642201839,
      beta: 0.9776595339, nu: 5.905257445}
    std_errors: {mu: 0.0001116036148, omega: 1.035798266e-07, alpha: 0.007435018036, gamma: 0.01302326157,
      beta: 0.01207863477, nu: 0.8969122373}
    figures: {volatility: 0.003834271152, var_long_1d: 0.009939148803, es_long_1d: 0.01030457429, var_long_10d: 0.02937659917,
      es_long_10d: 0.03041292806}
  JPY in EUR:
    data: e9feeda81def7f7f
    status: ok
    model: GJR(1,1,1)-t
    loglik: 5606.414206
    params: {mu: -0.000117715654, omega: 3.80651718e-07, alpha: 0.02168963924, gamma: -4.236952363e-05,
      beta: 0.9664578762, nu: 5.241158586}
    std_errors: {mu: 0.0001345056055, omega: 1.320450876e-07, alpha: 0.009263250017, gamma: 0.01181066352,
      beta: 0.008131871912, nu: 0.7271947106}
    figures: {volatility: 0.004936960109, var_long_1d: 0.01243731501, es_long_1d: 0.01273273619, var_long_10d: 0.03878742062,
      es_long_10d: 0.03884632976}
  NOK in EUR:
    data: 9033108706e7c6a1
    status: ok
    model: GJR(1,1,1)-t
    loglik: 5954.895085
    params: {mu: -9.090834894e-05, omega: 1.661029568e-07, alpha: 0.003336940829, gamma: 0.04380712214,
      beta: 0.9655940399, nu: 6.225909292}
    std_errors: {mu: 0.0001080076845, omega: 8.94348249e-08, alpha: 0.006848430803, gamma: 0.01444502327,
      beta: 0.009863086468, nu: 0.9843851996}
    figures: {volatility: 0.003381449398, var_long_1d: 0.00930569108, es_long_1d: 0.009989498781, var_long_10d: 0.03106277292,
      es_long_10d: 0.03164147909}
  SEK in EUR:
    data: 3763b25801a760e3
    status: ok
    model: GJR(1,1,1)-t
    loglik: 6259.137217
    params: {mu: -0.0001535133886, omega: 1.498616425e-06, alpha: 0.04989755543, gamma: 0.06682431961,
      beta: 0.8225625816, nu: 5.669683508}
    std_errors: {mu: 8.954094338e-05, omega: 1.66620831e-06, alpha: 0.0442353396, gamma: 0.04857333766,
      beta: 0.1534651324, nu: 0.7853777497}
    figures: {volatility: 0.003676493937, var_long_1d: 0.009995655461, es_long_1d: 0.0106574687, var_long_10d: 0.0338640741,
      es_long_10d: 0.0345541755}
  USD in EUR:
    data: 21b6e3001b463a36
    status: ok
    model: GJR(1,1,1)-t
    loglik: 5862.356798
    params: {mu: 6.335887497e-05, omega: 9.588050884e-08, alpha: 0.02632147387, gamma: -0.01238717319,
      beta: 0.9763843111, nu: 5.067721806}
    std_errors: {mu: 0.0001118318911, omega: 7.303597228e-08, alpha: 0.006223597723, gamma: 0.009348670805,
      beta: 0.006278926272, nu: 0.6554411714}
    figures: {volatility: 0.004732004019, var_long_1d: 0.0122671315, es_long_1d: 0.01223548438, var_long_10d: 0.03296997763,
      es_long_10d: 0.03362919189}
portfolio:
  data: 0c429ab91d896fbf
  status: ok
  figures: {var_1d: 634012.9419, es_1d: 680378.399, var_10d: 2022462.899, es_10d: 2044989.036, loss of autumn 2008: 1753348.426,
    loss of oil falls a fifth: 1971224.255, var of worst year: 3819775.84, es of worst year: 3597995.334,
    margin_none: 918209.6096, margin_buffer: 1059156.987, margin_stressed: 1110811.085, margin_floor: 918209.6096,
    var_1d of energy: 652544.0016, es_1d of energy: 668378.8662, var_10d of energy: 1941765.342, es_10d of energy: 1982258.863,
    var_1d of energy/crude: 633703.4181, es_1d of energy/crude: 669096.2641, var_10d of energy/crude: 1966243.208,
    es_10d of energy/crude: 1985611.553, var_1d of energy/hedges: 65658.59319, es_1d of energy/hedges: 72054.00721,
    var_10d of energy/hedges: 213877.7789, es_10d of energy/hedges: 219793.2765, var_1d of fx: 120887.8459,
    es_1d of fx: 122177.5194, var_10d of fx: 366128.7306, es_10d of fx: 365504.919, var_1d of fx/majors: 110699.8803,
    es_1d of fx/majors: 113968.7568, var_10d of fx/majors: 328831.9134, es_10d of fx/majors: 330451.6034,
    var_1d of fx/nordics: 34808.62543, es_1d of fx/nordics: 34960.12849, var_10d of fx/nordics: 108745.6407,
    es_10d of fx/nordics: 110814.3597}
versions: {volfit: 0.3.0, python: 3.11.7, numpy: 2.4.6, scipy: 1.17.1, pandas: 3.1.2, numba: 0.68.1, arch: 9.0.0,
  exchange-calendars: 4.13.6}
settings:
  seed: 0
  name: books
  data:
  - {kind: price, path: ../data/wti.csv, currency: USD}
  series: {}
  regressors: []
  model:
    vol: gjr
    dist: t
    window: 1500
    std_errors: sandwich
    mean_regressors: []
    variance_regressors: []
    candidates: []
  risk:
    var: 0.99
    es: 0.975
    horizons: [1, 10]
    method: fhs
    short: false
  positions:
  - {path: ../data/synthetic_positions.csv}
  currency: EUR
  stress:
    worst year: {period: worst}
    autumn 2008: {replay: 2008-09-15 to 2008-10-31}
    oil falls a fifth:
      shocks: {WTI: -20%}
  margin: {level: 0.99, horizon: 2, tool: floor, buffer: 0.25, release: 0.1, weight: 0.25, period: worst,
    floor_years: 10}
  fx:
  - {path: ../data/ecb_rates.csv, per: EUR}
  limits:
    total: {var: 1000000.0, horizon: 1}
    energy: {var: 700000.0, horizon: 1}
    fx: {es: 600000.0, horizon: 10}
  crosscheck: sample
  fallback: {days: 7}
  alerts: {var_move: 0.25, parameter_move: 2.0}
  default_rates: []
