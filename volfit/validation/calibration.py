"""A calibration as the figures worth holding still, and what differs between two of them."""

from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from typing import Annotated

from pydantic import Field

from volfit.assessment.records import SeriesResult
from volfit.config.fields import Section
from volfit.ingest import Quotes
from volfit.ingest.series.quotes import day_number
from volfit.ingest.series.schedule import listed
from volfit.pipeline.credit import pinned_figures
from volfit.pipeline.evaluation import Evaluation
from volfit.pipeline.inputs import MarketData
from volfit.store.covariance import Covariance
from volfit.store.records import DefaultRateResult, PortfolioResult

_DIGITS = 10
_ZERO = 1e-14  # a parameter on a bound of zero is there only up to rounding

Tolerance = Annotated[float, Field(ge=0)]


class Tolerances(Section):
    params: Tolerance = 1e-4  # of the parameter's size or its standard error, whichever is larger
    std_errors: Tolerance = 1e-3  # relative
    figures: Tolerance = 1e-4  # relative
    loglik: Tolerance = 1e-3  # absolute


class Entry(Section):
    """One series, default-rate job or portfolio."""

    data: str  # a digest of what it was computed from
    realised: str | None = None  # and of its realised variances and its pool's factors
    days: str | None = None  # and of its events and its whole history, where days have scales
    status: str
    model: str | None = None
    loglik: float | None = None
    params: dict[str, float] = Field(default_factory=dict)
    std_errors: dict[str, float] = Field(default_factory=dict)
    figures: dict[str, float] = Field(default_factory=dict)

    def has_same_data(self, later: "Entry") -> bool:
        """An entry that recorded no measure is held to its quotes alone."""
        others = (self.realised, later.realised), (self.days, later.days)
        return self.data == later.data and all(own in (None, new) for own, new in others)


class Calibration(Section):
    series: dict[str, Entry] = Field(default_factory=dict)
    default_rates: dict[str, Entry] = Field(default_factory=dict)
    portfolio: Entry | None = None
    covariance: Entry | None = None

    def entries(self) -> dict[tuple[str, str], Entry]:
        """By kind and name."""
        found = {("series", name): entry for name, entry in self.series.items()}
        found |= {("default_rates", name): entry for name, entry in self.default_rates.items()}
        found |= {("covariance", "covariance"): self.covariance} if self.covariance else {}
        return found | ({("portfolio", "portfolio"): self.portfolio} if self.portfolio else {})


def calibration_of(evaluation: Evaluation, data: MarketData) -> Calibration:
    series = {name: _series_entry(result, data) for name, result in evaluation.series.items()}
    jobs = {job.name: _job_entry(job, data) for job in evaluation.default_rates}
    portfolio = (
        _portfolio_entry(evaluation.portfolio, series, data) if evaluation.portfolio else None
    )
    matrix = _covariance_entry(evaluation.covariance, series) if evaluation.covariance else None
    return Calibration(series=series, default_rates=jobs, portfolio=portfolio, covariance=matrix)


def differences(old: Entry | None, new: Entry | None, tolerances: Tolerances) -> list[str]:
    """What has moved by more than it may, each with both values."""
    if old is None or new is None:
        return [] if old is new else ["it is new" if new else "it is gone"]
    found = [
        f"{field} was {getattr(old, field)}, is {getattr(new, field)}"
        for field in ("status", "model")
        if getattr(old, field) != getattr(new, field)
    ]
    was, now = (dict(_numbers(entry, tolerances)) for entry in (old, new))
    for name in was | now:
        if name in was and name in now:
            (value, allowed), (moved, _) = was[name], now[name]
            if abs(moved - value) > allowed:
                found.append(f"{name} was {value:.8g}, is {moved:.8g}")
        elif old.model == new.model:
            found.append(f"{name} is {'new' if name in now else 'gone'}")
    return found


def _numbers(entry: Entry, tolerances: Tolerances) -> Iterator[tuple[str, tuple[float, float]]]:
    """Each number's name, its value and how far it may move."""
    if entry.loglik is not None:
        yield "loglik", (entry.loglik, tolerances.loglik)
    for name, value in entry.params.items():
        scale = max(abs(value), entry.std_errors.get(name, 0.0))
        yield name, (value, tolerances.params * scale + _ZERO)
    for name, value in entry.std_errors.items():
        yield f"se_{name}", (value, tolerances.std_errors * value)
    for name, value in entry.figures.items():
        yield name, (value, tolerances.figures * abs(value))


def _series_entry(result: SeriesResult, data: MarketData) -> Entry:
    estimate = result.estimate
    figures = {
        f"{name}_{figure.side}_{figure.horizon}d": getattr(figure, name)
        for figure in result.risk
        for name in ("var", "es")
    }
    regressors = data.inputs.regressors.values()
    own = [data.inputs.series[result.series]] if result.recipe else []
    measures = [
        quotes.extras[name][_start(quotes, result) :].astype("f4").tobytes()
        for quotes in own
        for name in ("realised", "pool")
        if name in quotes.extras
    ]
    return Entry(
        data=_digest(part for quotes in (*own, *regressors) for part in _used(quotes, result)),
        realised=_digest(measures) if measures else None,
        days=_digest(_whole(own[0])) if result.events or result.day_scale != 1 else None,
        status=result.status,
        model=estimate.label if estimate else None,
        loglik=_rounded({"loglik": estimate.loglik if estimate else None}).get("loglik"),
        params=_rounded(estimate.params if estimate else {}),
        std_errors=_rounded(estimate.std_errors if estimate else {}),
        figures=_rounded({"volatility": result.volatility, **figures}),
    )


def _whole(quotes: Quotes) -> tuple[bytes, ...]:
    return quotes.days.tobytes(), quotes.values.tobytes(), repr(listed(quotes.events)).encode()


def _used(quotes: Quotes, result: SeriesResult) -> tuple[bytes, bytes]:
    start = _start(quotes, result)
    return quotes.days[start:].tobytes(), quotes.values[start:].tobytes()


def _start(quotes: Quotes, result: SeriesResult) -> int:
    """The quote before the window, so that older ones are not blamed for anything."""
    if result.first_date is None:
        return 0
    return max(0, int(quotes.days.searchsorted(day_number(result.first_date, "window"))) - 1)


def _job_entry(job: DefaultRateResult, data: MarketData) -> Entry:
    digest = _digest([data.inputs.files.get(job.name, b"")])
    return Entry(data=digest, status=job.status, figures=_rounded(pinned_figures(job)))


def _portfolio_entry(
    portfolio: PortfolioResult, series: Mapping[str, Entry], data: MarketData
) -> Entry:
    figures = {
        f"{name}_{figure.horizon}d": getattr(figure, name)
        for figure in portfolio.figures
        for name in ("var", "es")
    }
    for test in portfolio.stress:
        figures |= {f"{key} of {test.name}": getattr(test, key) for key in ("var", "es", "loss")}
    if portfolio.margin:
        figures |= {f"margin_{tool}": x for tool, x in portfolio.margin.tools.items()}
    for book in portfolio.books:
        figures |= {
            f"{name}_{figure.horizon}d of {book.book}": getattr(figure, name)
            for figure in book.figures
            for name in ("var", "es")
        }
    rows = [row for row in portfolio.positions if row.value] if portfolio.figures else []
    held = dict.fromkeys(n for row in rows for n in (row.series, row.fx) if n and n in series)
    parts = [series[name].data.encode() for name in held]
    # A mapping of positions is part of the config, and a file of them is data.
    read = ((r.book, r.series, r.amount, r.quantity) for r in rows if r.date or r.book)
    parts += [repr(row).encode() for row in read]
    if portfolio.stress or portfolio.margin:  # these rest on quotes before the window too
        shocked = [move.series for test in portfolio.stress for move in test.moves]
        whole = (data.inputs.series[name] for name in sorted({*held, *shocked}))
        parts += [part.tobytes() for quotes in whole for part in (quotes.days, quotes.values)]
    realised = _measures(series[name] for name in held)
    return Entry(
        data=_digest(parts), realised=realised, status=portfolio.status, figures=_rounded(figures)
    )


def _covariance_entry(matrix: Covariance, series: Mapping[str, Entry]) -> Entry:
    data = _digest(entry.data.encode() for entry in series.values())
    figures = _rounded(matrix.figures)
    return Entry(
        data=data,
        realised=_measures(series.values()),
        status=matrix.status,
        model=matrix.estimator,
        figures=figures,
    )


def _measures(entries: Iterable[Entry]) -> str | None:
    measures = [own.encode() for entry in entries for own in (entry.realised, entry.days) if own]
    return _digest(measures) if measures else None


def _digest(parts: Iterable[bytes]) -> str:
    return sha256(b"".join(parts)).hexdigest()[:16]


def _rounded(numbers: Mapping[str, float | None]) -> dict[str, float]:
    return {name: float(f"{x:.{_DIGITS}g}") for name, x in numbers.items() if x is not None}
