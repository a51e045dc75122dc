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
  WTI_IV:
    data: 37b8435071214895
    status: ok
    model: GJR(1,1,1)-t
    loglik: 3135.299805
    params: {mu: -0.0005410121933, omega: 6.628283459e-06, alpha: 0.004085798582, gamma: -0.004085798582,
      beta: 0.9909109967, nu: 9.199558995}
    std_errors: {mu: 0.0007562092162, omega: 4.146499957e-06, alpha: 0.003380841246, gamma: 0.003380841246,
      beta: 0.005717063517, nu: 2.264969564}
    figures: {volatility: 0.03241783746, var_long_1d: 0.07263647747, es_long_1d: 0.0732245117, var_long_10d: 0.215611685,
      es_long_10d: 0.2168362356}
  EUR_2y:
    data: ec7b92bcf8c5ff7b
    status: ok
    model: GJR(1,1,1)-t
    loglik: 2616.590477
    params: {mu: -0.001006446428, omega: 2.348531513e-05, alpha: 0.02028560195, gamma: 0.01201912837,
      beta: 0.9612833572, nu: 7.714479977}
    std_errors: {mu: 0.001038044431, omega: 1.539962203e-05, alpha: 0.01049124874, gamma: 0.01346750235,
      beta: 0.0148738449, nu: 1.436779412}
    figures: {volatility: 0.03715440882, var_fall_1d: 0.09707996971, es_fall_1d: 0.1002263778, var_rise_1d: 0.09021055459,
      es_rise_1d: 0.0906652077, var_fall_10d: 0.3031595513, es_fall_10d: 0.3102990562, var_rise_10d: 0.2736984572,
      es_rise_10d: 0.2738449905}
  EUR_5y:
    data: c14e83a06f039828
    status: ok
    model: GJR(1,1,1)-t
    loglik: 2671.819965
    params: {mu: -0.0007409265973, omega: 3.062368527e-05, alpha: 0.02619148023, gamma: 0.005227742646,
      beta: 0.9544636379, nu: 6.414265152}
    std_errors: {mu: 0.0009897544226, omega: 1.628482436e-05, alpha: 0.01113444849, gamma: 0.01530598,
      beta: 0.01477887848, nu: 1.008963455}
    figures: {volatility: 0.03735596869, var_fall_1d: 0.09986289415, es_fall_1d: 0.09969395628, var_rise_1d: 0.09190651669,
      es_rise_1d: 0.09477459512, var_fall_10d: 0.2983328998, es_fall_10d: 0.3045818817, var_rise_10d: 0.2833140369,
      es_rise_10d: 0.2841039559}
  EUR_10y:
    data: 4e5f7f96a3107072
    status: ok
    model: GJR(1,1,1)-t
    loglik: 2487.818512
    params: {mu: -0.000389581642, omega: 6.2286315e-05, alpha: 0.03334293313, gamma: -0.003235610079,
      beta: 0.9405634387, nu: 7.854202104}
    std_errors: {mu: 0.001150636764, omega: 4.412010612e-05, alpha: 0.0143345238, gamma: 0.01955044332,
      beta: 0.03179439541, nu: 1.482490911}
    figures: {volatility: 0.04258623457, var_fall_1d: 0.1127389128, es_fall_1d: 0.10770365, var_rise_1d: 0.1130462213,
      es_rise_1d: 0.108494002, var_fall_10d: 0.3293221032, es_fall_10d: 0.3318686169, var_rise_10d: 0.3249788347,
      es_rise_10d: 0.331544793}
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
  data: b4af5b6695275a81
  status: ok
  figures: {var_1d: 555657.7745, es_1d: 583883.7011, var_10d: 1674625.873, es_10d: 1708904.361, loss of autumn 2008: 842807.3684,
    loss of oil falls a fifth: 1588128.058, loss of rates up: 1315361.111, var of worst year: 3643116.992,
    es of worst year: 3380962.451, margin_none: 781336.2641, margin_buffer: 932588.7022, margin_stressed: 952323.3112,
    margin_floor: 781336.2641, var_1d of energy: 514561.1325, es_1d of energy: 545248.3751, var_10d of energy: 1578424.828,
    es_10d of energy: 1589530.14, var_1d of energy/crude: 632700.1756, es_1d of energy/crude: 669308.4227,
    var_10d of energy/crude: 1946366.119, es_10d of energy/crude: 1977627.186, var_1d of energy/hedges: 117342.5608,
    es_1d of energy/hedges: 116966.4609, var_10d of energy/hedges: 337653.0922, es_10d of energy/hedges: 338099.3697,
    var_1d of fx: 118806.6992, es_1d of fx: 121759.4911, var_10d of fx: 366872.8232, es_10d of fx: 364661.0416,
    var_1d of fx/majors: 110662.6109, es_1d of fx/majors: 114235.0176, var_10d of fx/majors: 329227.2245,
    es_10d of fx/majors: 331653.142, var_1d of fx/nordics: 34215.5338, es_1d of fx/nordics: 34978.47202,
    var_10d of fx/nordics: 108490.5815, es_10d of fx/nordics: 110036.8216, var_1d of rates: 134227.2227,
    es_1d of rates: 133506.5238, var_10d of rates: 387358.6341, es_10d of rates: 393685.6911}
versions: {volfit: 0.3.0, python: 3.11.7, numpy: 2.4.6, scipy: 1.17.1, pandas: 3.1.2, numba: 0.68.1, arch: 9.0.0,
  exchange-calendars: 4.13.6}
settings:
  seed: 0
  name: books
  data:
  - {kind: price, path: ../data/wti.csv, currency: USD}
  - {kind: price, path: ../data/synthetic_implied.csv}
  - {kind: level, path: ../data/synthetic_yields.csv}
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
  - path: ../data/synthetic_positions.csv
    tags: []
  currency: EUR
  stress:
    worst year: {period: worst}
    autumn 2008: {replay: 2008-09-15 to 2008-10-31}
    oil falls a fifth:
      shocks: {WTI: -20%}
    rates up:
      shocks: {BUND: 1.0}
      others: fixed
  margin: {level: 0.99, horizon: 2, tool: floor, buffer: 0.25, release: 0.1, weight: 0.25, period: worst,
    floor_years: 10}
  fx:
  - {path: ../data/ecb_rates.csv, per: EUR}
  limits:
    total:
      var_of_nav: 0.02
      horizon: 1
      stress: {}
    energy:
      var: 575000.0
      horizon: 1
      stress: {}
      amber: 0.85
    fx:
      es: 600000.0
      horizon: 10
      stress: {}
    rates:
      horizon: 1
      stress: {rates up: 2000000.0}
  curves:
    BUND:
      kind: zero
      tenors: {EUR_2y: 2.0, EUR_5y: 5.0, EUR_10y: 10.0}
      settlement: 2
  nav: 50000000.0
  hedges: [WTI, USD]
  crosscheck: sample
  fallback: {days: 7}
  alerts: {var_move: 0.25, parameter_move: 2.0}
  default_rates: []
