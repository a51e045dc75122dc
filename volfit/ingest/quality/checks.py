"""The checks on one series. Bad data gives findings, never an exception.

`check` is a pure function of its arguments and looks at nothing after `as_of`, so that a run can
be repeated from the inputs that it stored.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from volfit import calendars
from volfit.arrays import Array
from volfit.display import counted
from volfit.errors import SettingError
from volfit.ingest.quality import halts, remedies
from volfit.ingest.quality.findings import Anomaly, Checked, Finding
from volfit.ingest.quality.measures import realised_of
from volfit.ingest.quality.moves import scale_change, window_of, worded
from volfit.ingest.quality.patterns import repeated_block
from volfit.ingest.quality.returns import Returns, returns_of
from volfit.ingest.quality.surprise import doubtful
from volfit.ingest.series.quotes import Day, Quotes, day_number, day_numbers
from volfit.options.reading import CASH_RETURN, RETURN_KINDS
from volfit.options.rules import Rules

_NO_RULES = Rules()
_FREQUENCIES = {52: "weekly", 12: "monthly", 4: "quarterly", 1: "yearly"}


def check(
    quotes: Quotes, as_of: Day | None = None, window: int | None = None, rules: Rules = _NO_RULES
) -> Checked:
    """The last `window` returns up to `as_of`, and what is wrong with them.

    Parameters
    ----------
    quotes : Quotes
    as_of : date, str or day number, optional
        Nothing later is looked at, and quotes that stop before it are late.
    window : int, optional
        Default: all the returns.
    rules : Rules, optional

    Returns
    -------
    Checked
        With `.returns`, `.realised`, `.findings`, `.status` and `.reason`. Only a fit can make a
        doubtful move `suspect`.

    Examples
    --------
    >>> from volfit.ingest import ReadOptions, check, load
    >>> quotes = load("data/ecb_rates.csv", ReadOptions(kind="price")).series["USD"]
    >>> check(quotes, as_of="2030-01-01", window=500).status
    'stale'
    """
    return check_all([(quotes, as_of, window, rules)])[0]


def check_all(series: Iterable[tuple[Quotes, Day | None, int | None, Rules]]) -> list[Checked]:
    """`check` for each of these arguments. The moves of all are judged in one block."""
    checks = [_Check(*arguments) for arguments in series]
    usable = [own for own in checks if own.is_usable]
    windows = [window_of(own.quotes, own.history, own.start, own.rules) for own in usable]
    for own, window, moves in zip(usable, windows, doubtful(windows), strict=True):
        own.look_closer(*worded(moves, window, own.history, own.rules))
    return [own.concluded() for own in checks]


def usable_part(quotes: Quotes, as_of: Day | None, window: int | None, rules: Rules) -> Checked:
    """The same window as `check` gives, far sooner: it has no doubts, and says only what fails."""
    return _Check(quotes, as_of, window, rules).concluded()


class _Check:
    def __init__(self, quotes: Quotes, as_of: Day | None, window: int | None, rules: Rules) -> None:
        if window is not None and window < 2:
            raise SettingError(f"window must be at least 2; got {window}.")
        self.quotes, self.rules, self.until = quotes, rules, None
        if as_of is not None and quotes.dated != isinstance(as_of, int | np.integer):
            self.until = day_number(as_of, "as_of")
        history = returns_of(quotes, self.until, rules)
        history, self.frozen = halts.without_frozen_end(quotes, history, self.until, rules)
        start = max(len(history.days) - window, 0) if window else 0
        findings = [f for day, f in history.events if not start or day > history.starts[start]]
        filled, notes = halts.filled_back(quotes, history.days[start:], history.returns[start:])
        self.history, self.start = history, start + filled
        self.days, self.returns = history.days[self.start :], history.returns[self.start :]
        self.realised, unmeasured = realised_of(quotes, history, rules, self.start)
        self.findings = findings + notes + unmeasured
        if rules.calendar and quotes.dated and len(self.days):
            last = int(self.days[-1] if self.until is None else self.until)
            if message := calendars.run_out(rules.calendar, last):
                self.findings.append(Finding("calendar_ended", None, "warning", message))
                # Or each holiday would make the series stale.
                self.rules = replace(rules, calendar=None)
        self.doubts: list[Anomaly] = []
        self.unlikely: list[Anomaly] = []
        self.periods = float(calendars.TRADING_YEAR)
        if quotes.dated and len(self.days):
            span = int((self.days - history.starts[self.start :]).sum())
            self.periods = calendars.periods_in_year(len(self.days), span)

        fewest = min(rules.min_returns, window or rules.min_returns)
        problem = _unfit(quotes, history, self.days, self.returns, fewest)
        self.is_usable = problem is None
        if problem and not any(finding.status == "failed" for finding in self.findings):
            told = (*(f.message for f in (*notes, problem)), remedies.leaving_out(quotes.name))
            self.findings.append(replace(problem, message=" ".join(told).strip()))

    def look_closer(
        self, doubts: list[Anomaly], jumps: list[Finding], unlikely: list[Anomaly]
    ) -> None:
        self.unlikely = unlikely
        quotes, history, days, rules = self.quotes, self.history, self.days, self.rules
        flats, still = halts.stillness(quotes, history, self.start, rules)
        # A move across a hole is asked about once, and as a split if it looks like one.
        asked = {doubt.day for doubt in doubts if doubt.finding.code not in ("jump", "break")}
        holes = [h for h in halts.holes(quotes, history, self.start, rules) if h.day not in asked]
        asked = {hole.day for hole in holes}
        doubts = [doubt for doubt in doubts if doubt.day not in asked] + holes + flats
        self.doubts = sorted(doubts, key=lambda doubt: doubt.day)
        dates = {hole.finding.date for hole in holes}
        self.findings += [
            *(doubt.finding for doubt in self.doubts),
            *still,
            *(jump for jump in jumps if jump.date not in dates),
            *repeated_block(quotes, days, self.returns),
            *_frequency(quotes, days, self.periods, rules),
            *_change_of_units(quotes, days, self.returns, rules),
        ]

    def concluded(self) -> Checked:
        findings, quoted = self.findings, self.history.quoted_days
        if self.frozen:
            findings.append(self.frozen)
        elif self.until is not None and len(quoted):
            findings += _lateness(self.quotes, self.history, self.until, self.rules)
        findings.sort(key=lambda finding: (len(finding.date or ""), finding.date or ""))
        unit = "M8[D]" if self.quotes.dated else np.int64
        return Checked(
            name=self.quotes.name,
            dates=self.days.view(unit),
            values=self.returns,
            last_date=quoted.view(unit)[-1] if len(quoted) else None,
            periods_per_year=self.rules.periods_per_year or self.periods,
            findings=tuple(findings),
            doubts=tuple(self.doubts),
            realised=self.realised,
            unlikely=tuple(self.unlikely),
            history=(self.history.days, self.history.returns),
            calendar=self.rules.calendar,
        )


def misread_as_returns(quotes: Quotes, days: Array, returns: Array) -> Finding | None:
    if quotes.kind not in RETURN_KINDS or len(returns) < 30 or returns.min() <= 0:
        return None
    if returns.mean() < CASH_RETURN * quotes.unit:
        return None
    message = "Every value is positive, unlike returns. If these are prices or yields, set `kind`."
    return Finding.on(quotes, days[-1], "not_returns", "failed", message)


def _unfit(
    quotes: Quotes, history: Returns, days: Array, returns: Array, fewest: int
) -> Finding | None:
    """Why no model can be fitted to these returns, if so."""
    if not len(history.quoted):
        message = quotes.remark or "There are no quotes. Check the feed."
        return Finding("no_data", None, "failed", message)
    if len(returns) < fewest:
        message = (
            f"Too few returns: {len(returns)}, and a fit needs {fewest}. Give a longer history."
        )
        return Finding("too_few", None, "failed", message)
    low, high = returns.min(), returns.max()
    if high - low <= 1e-9 * abs(high):
        message = (
            f"The series is constant from {quotes.label(days[0])} on, so it has no volatility to "
            "fit. Check the feed."
        )
        return Finding.on(quotes, days[0], "constant", "failed", message)
    return misread_as_returns(quotes, days, returns)


def _frequency(quotes: Quotes, days: Array, periods: float, rules: Rules) -> Iterator[Finding]:
    if not quotes.dated or rules.periods_per_year:
        return
    if periods < 200:
        message = (
            f"The data is {_FREQUENCIES.get(int(periods), 'irregular')}, not daily: a step is one "
            f"period, and volatility is annualised by {periods:g} a year. "
            "Set `periods_per_year` to confirm it."
        )
        yield Finding.on(quotes, days[0], "not_daily", "warning", message)
    elif days[-1] - days[-9:][0] >= 50 and calendars.spacing(days[-9:]) >= 5:
        message = f"The data was daily, but is not since at least {quotes.label(days[-9:][0])}."
        yield Finding.on(quotes, days[-9:][0], "not_daily", "warning", message)


def _change_of_units(
    quotes: Quotes, days: Array, returns: Array, rules: Rules
) -> Iterator[Finding]:
    at = scale_change(returns) if quotes.kind in RETURN_KINDS else None
    if at is not None and days[at] not in day_numbers(rules.accept):
        message = (
            f"From about {quotes.label(days[at])} the returns are of another size altogether, as "
            "if percent and decimal were mixed, which distorts every figure. Mend the source or, "
            f"if it is real: {remedies.dates_line(quotes, rules, 'accept', [days[at]])}."
        )
        yield Finding.on(quotes, days[at], "unit_change", "suspect", message)


def _lateness(quotes: Quotes, history: Returns, until: int, rules: Rules) -> Iterator[Finding]:
    days = history.quoted_days
    if days[-1] == until:
        return
    # Without a calendar, the missing days may be holidays.
    allowed = 1 if rules.calendar else 3
    unit = "trading day"
    if history.spacing >= 5:
        missed, unit, allowed = int((until - days[-1]) / (1.05 * history.spacing)), "period", 1
    elif quotes.dated:
        end = np.array([until + 1])
        missed = int(calendars.trading_days_between(days[-1:], end, days, rules.calendar)[0])
    else:
        missed = int(until - days[-1])
    if not missed:
        return
    message = (
        f"The last quote is from {quotes.label(days[-1])}, {counted(missed, unit)} "
        f"before {quotes.label(until)}."
    )
    if missed > (allowed if rules.stale_after is None else rules.stale_after):
        closed = (
            "" if rules.calendar or missed > 15 else ", or set `calendar` if the market was shut"
        )
        freezing = remedies.freezing(quotes, halts.last_move(quotes, history))
        message += f" The figures are as old. Check the feed{closed}. {freezing}"
        yield Finding.on(quotes, days[-1], "no_quote", "stale", message)
    else:
        status = "warning" if missed > 1 or rules.calendar else "ok"
        yield Finding.on(quotes, days[-1], "late", status, message)
