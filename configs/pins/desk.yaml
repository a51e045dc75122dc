# A pinned calibration. `volfit verify` on this file refits it and says what has moved.
# The tolerances may be edited: loglik's is absolute, and the others are relative.
pin_format: 1
config: ../desk.yaml
as_of: 2026-11-23
tolerances: {params: 0.0001, std_errors: 0.001, figures: 0.0001, loglik: 0.001}
series:
  USD:
    data: 9e5a34a7f0b71ea3
    status: ok
    model: GJR(1,1,1)-t
    loglik: 10129.92763
    params: {mu: 6.884637866e-05, omega: 1.549864216e-07, alpha: 0.03712490936, gamma: -0.01241568386,
      beta: 0.9617771404, nu: 6.413238833}
    std_errors: {mu: 7.788155835e-05, omega: 7.760515621e-08, alpha: 0.007702979254, gamma: 0.009883547515,
      beta: 0.009175236756, nu: 0.7511034536}
    figures: {volatility: 0.003774182695, var_long_1d: 0.009898222604, es_long_1d: 0.01023430972, var_long_10d: 0.02936800594,
      es_long_10d: 0.02882771249}
  GBP:
    data: 10da9cb3feec0632
    status: ok
    model: GJR(1,1,1)-t
    loglik: 10595.93559
    params: {mu: 0.0001091570967, omega: 2.235220703e-08, alpha: 0.01362169608, gamma: 0.0203893726, beta: 0.973506014,
      nu: 6.006930868}
    std_errors: {mu: 6.182880311e-05, omega: 1.926173054e-08, alpha: 0.008965335772, gamma: 0.009172342588,
      beta: 0.008526863883, nu: 0.7190074056}
    figures: {volatility: 0.001838023426, var_long_1d: 0.004787084627, es_long_1d: 0.005154763325, var_short_1d: 0.00436599895,
      es_short_1d: 0.004461473977, var_long_10d: 0.01500112192, es_long_10d: 0.01513525623, var_short_10d: 0.01401242814,
      es_short_10d: 0.01420349841}
  JPY:
    data: 19209c2303bb02c4
    status: ok
    model: GJR(1,1,1)-t
    loglik: 9770.193386
    params: {mu: -0.0002237887874, omega: 2.319080682e-07, alpha: 0.04047614831, gamma: -0.01488613192,
      beta: 0.958124446, nu: 5.784135464}
    std_errors: {mu: 9.002633437e-05, omega: 1.624499898e-07, alpha: 0.01560621947, gamma: 0.0148877795,
      beta: 0.01559195651, nu: 0.625654522}
    figures: {volatility: 0.004687337831, var_long_1d: 0.01078669571, es_long_1d: 0.01129931031, var_long_10d: 0.03427497997,
      es_long_10d: 0.03432390475}
  CHF:
    data: 5422bd6fac107ff2
    status: ok
    model: GJR(1,1,1)-t
    loglik: 11131.1392
    params: {mu: 2.766210428e-05, omega: 4.649471463e-07, alpha: 0.08489514827, gamma: 0.03292312999,
      beta: 0.8545332308, nu: 5.354636753}
    std_errors: {mu: 5.09281531e-05, omega: 2.566550961e-07, alpha: 0.03002064746, gamma: 0.02764154454,
      beta: 0.05657389632, nu: 0.5773366714}
    figures: {volatility: 0.003008855567, var_long_1d: 0.007243650253, es_long_1d: 0.007699229676, var_short_1d: 0.008258056967,
      es_short_1d: 0.008601495532, var_long_10d: 0.02408439954, es_long_10d: 0.02445382094, var_short_10d: 0.02476633744,
      es_short_10d: 0.02544065966}
  AUD:
    data: f3228bcf02262363
    status: ok
    model: GJR(1,1,1)-t
    loglik: 9950.201883
    params: {mu: 7.277484065e-06, omega: 5.97286445e-07, alpha: 0.0511970966, gamma: 0.02319139841, beta: 0.9108676116,
      nu: 7.47849984}
    std_errors: {mu: 8.462966342e-05, omega: 2.384943361e-07, alpha: 0.01657515438, gamma: 0.01793790696,
      beta: 0.0221092141, nu: 1.047830483}
    figures: {volatility: 0.004587929695, var_long_1d: 0.01227269986, es_long_1d: 0.012906028, var_long_10d: 0.03888678478,
      es_long_10d: 0.04015824425}
  CAD:
    data: 619f86d210743c3c
    status: ok
    model: GJR(1,1,1)-t
    loglik: 10336.95311
    params: {mu: -3.003337749e-05, omega: 3.213416967e-07, alpha: 0.04064785252, gamma: 0.03614385273,
      beta: 0.9225802203, nu: 8.439001183}
    std_errors: {mu: 7.181642368e-05, omega: 3.274462439e-07, alpha: 0.02281508655, gamma: 0.02727607759,
      beta: 0.04985180101, nu: 1.275293138}
    figures: {volatility: 0.003088699153, var_long_1d: 0.00804799768, es_long_1d: 0.00815954403, var_long_10d: 0.02650438313,
      es_long_10d: 0.02630304543}
  SEK:
    data: 846f78c1cac4a866
    status: ok
    model: GJR(1,1,1)-t
    loglik: 10533.94948
    params: {mu: -0.0001105774314, omega: 7.060697898e-07, alpha: 0.0247513189, gamma: 0.09668305349,
      beta: 0.8799593885, nu: 8.152245348}
    std_errors: {mu: 6.753812529e-05, omega: 2.453949036e-07, alpha: 0.01225552585, gamma: 0.02512467607,
      beta: 0.0286318455, nu: 1.259010606}
    figures: {volatility: 0.003718490176, var_long_1d: 0.009094142715, es_long_1d: 0.009486091268, var_long_10d: 0.03183371666,
      es_long_10d: 0.03220134962}
  NOK:
    data: ea8d8a6b57423319
    status: ok
    model: GJR(1,1,1)-t
    loglik: 9852.523796
    params: {mu: -1.990886003e-05, omega: 5.986808948e-07, alpha: 0.01845775726, gamma: 0.08339133394,
      beta: 0.9152428736, nu: 6.768685471}
    std_errors: {mu: 8.703660068e-05, omega: 2.8835573e-07, alpha: 0.01189965526, gamma: 0.02603797581,
      beta: 0.02738306046, nu: 0.9178367313}
    figures: {volatility: 0.004862578245, var_long_1d: 0.01287340742, es_long_1d: 0.0134529834, var_long_10d: 0.04430439273,
      es_long_10d: 0.04586254836}
portfolio:
  data: 6a10cb65dc71e592
  status: ok
  figures: {var_1d: 111210.575, es_1d: 109725.6453, var_10d: 317097.3859, es_10d: 318196.7222}
versions: {volfit: 0.3.0, python: 3.11.7, numpy: 2.4.6, scipy: 1.17.1, pandas: 3.1.2, numba: 0.68.1, arch: 9.0.0,
  exchange-calendars: 4.13.6}
settings:
  seed: 0
  name: fx-desk
  data:
  - {kind: price, path: ../data/ecb_rates.csv, invert: true}
  series: {}
  regressors: []
  model:
    vol: gjr
    dist: t
    window: 2500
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
  positions: {USD: 10000000.0, GBP: -4000000.0, JPY: 3000000.0, CHF: -2000000.0}
  currency: EUR
  crosscheck: sample
  fallback: {days: 7}
  alerts: {var_move: 0.25, parameter_move: 2.0}
  default_rates: []
