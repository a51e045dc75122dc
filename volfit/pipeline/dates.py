"""Which dates a run is for."""

import logging
from datetime import date, datetime

from volfit.config import Settings
from volfit.errors import InputError, SettingError
from volfit.pipeline.credit import default_rates
from volfit.pipeline.inputs import MarketData

DateLike = date | str

log = logging.getLogger(__name__)


def as_date(value: DateLike | None, setting: str) -> date | None:
    if value is None:
        return None
    try:
        return date.today() if value == "today" else datetime.fromisoformat(str(value)).date()
    except ValueError:
        raise SettingError(
            f"{setting} must be `today` or a date such as 2026-11-23; got {value!r}."
        ) from None


def last_date(settings: Settings, data: MarketData) -> date:
    """The date to run for when none is given."""
    last = data.last_date() or _last_credit_date(settings, data)
    if last is None:
        log.info("The data has no dates, so this is for today, %s.", date.today())
        return date.today()
    log.info("No --as-of was given, so this is for the data's last date, %s.", last)
    return last


def _last_credit_date(settings: Settings, data: MarketData) -> date | None:
    files = data.inputs.files
    jobs = [
        default_rates(j, files[j.name], None) for j in settings.default_rates if j.name in files
    ]
    if ends := [job.result["as_of"] for job in jobs if job.result and job.result["as_of"]]:
        return date.fromisoformat(max(ends))
    # To assume today would credit open loans with time that their records may not cover.
    if reasons := [f"{job.name}: {job.reason}" for job in jobs if not job.result]:
        raise InputError("\n".join(reasons))
    return None


def dates_to_run(data: MarketData, first: date | None, last: date) -> list[date]:
    starts = [q.dates[0].item() for q in data.inputs.series.values() if q.dated and len(q.dates)]
    if starts and last < min(starts) and not data.inputs.files:
        raise InputError(f"There is no data up to {last}: it starts on {min(starts)}.")
    if first is None:
        return [last]
    if first > last:
        raise SettingError(f"The first date, {first}, is after the last, {last}.")
    if not starts:
        raise InputError("A backfill needs series with dates.")
    return sorted({*data.dates_between(first, last), last})
