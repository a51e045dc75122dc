"""The groups of options as keyword arguments, in the only form that an editor can read.

The defaults and checks are the groups' own. A test holds the names to theirs.
"""

import datetime as dt
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

Names = str | Sequence[str]


class ModelSettings(TypedDict, total=False):
    vol: str
    dist: str
    mean: str
    p: int
    o: int
    q: int
    lags: int | Sequence[int]
    truncation: int
    regimes: int
    publication_lag: int
    ar: int
    ma: int
    in_mean: str
    decay: float | str
    presample: str
    variance_targeting: bool
    fixed: Mapping[str, float]
    max_persistence: float


class _RollingSettings(ModelSettings, total=False):
    window: int
    refit_every: int
    expanding: bool
    days: int
    min_window: int
    horizon: int
    level: float
    paths: int
    seed: int


class PortfolioBacktestSettings(_RollingSettings, total=False):
    es_level: float
    method: str


class BacktestSettings(PortfolioBacktestSettings, total=False):
    side: str


class MarginBacktestSettings(_RollingSettings, total=False):
    tool: str
    buffer: float
    release: float
    weight: float
    period: Any
    floor_years: int


class RiskSettings(TypedDict, total=False):
    method: str
    paths: int
    seed: int


class TableSettings(TypedDict, total=False):
    separator: str
    decimal: str
    dayfirst: bool
    date_format: str
    timezone: str
    missing: Names
    header_row: int
    encoding: str
    sheet: str
    query: str


class SeriesSettings(TableSettings, total=False):
    columns: Names
    date_column: str
    name: str
    realised: str
    contract_column: str


class MeasureSettings(SeriesSettings, total=False):
    units: str
    series_column: str


class MleSettings(TypedDict, total=False):
    components: int
    max_variance_ratio: float


class CreditSettings(TypedDict, total=False):
    duration: str
    entry: Any
    start: str
    end: str
    default_date: str
    repaid: Any
    id: Any
    date: str
    rating: str
    days_past_due: str
    year: str
    obligors: str
    defaults: str
    by: Any
    since: dt.date | str
    as_of: dt.date | str
    default_labels: Names
    withdrawn_labels: Names
    repaid_labels: Names
    current_labels: Names
    default_days: int
    grades: Names
    allowed: Any
    horizons: float | Sequence[float]
    level: float
    hazard: str
    bad_year: float
