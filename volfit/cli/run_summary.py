"""A run as the terminal shows it: the total, what needs action, and then the books and series."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from volfit.assessment.records import SeriesResult
from volfit.cli.book_summary import book_tables, breakdown_tables
from volfit.cli.default_rate_summary import default_rate_summary
from volfit.cli.series_table import event_words, series_table
from volfit.cli.stress_summary import stress_tables
from volfit.cli.terminal import (
    MOST_ROWS,
    cell,
    in_currency,
    listed,
    money,
    over,
    printable,
    table,
    wrapped,
)
from volfit.cli.verdict import verdict
from volfit.display import counted
from volfit.flags import tally
from volfit.ingest.quality.remedies import without_remedies
from volfit.options.model import FitOptions
from volfit.risk.spec import as_percent
from volfit.shell import CONFIG
from volfit.store.records import PortfolioResult, Run

_MOST_POSITIONS = 20


def headline(run: Run) -> str:
    parts = tally(result.status for result in run.series)
    if run.default_rates:
        parts.append(counted(len(run.default_rates), "default-rate job"))
    return printable(f"{run.name} as of {run.as_of}, revision {run.revision}: {', '.join(parts)}")


def summary(
    run: Run, by_run: Mapping[str, Sequence[tuple[str, str, str]]], config: object = CONFIG
) -> str:
    """`by_run` has the actions of each date that was run, up to this one."""
    portfolio, (*needs, last) = run.portfolio, verdict(run, config)
    still_open = {action[:2] for action in run.actions}
    earlier = {  # each once, on the last date that had it
        (name, status): f"{label}, {name} ({status}): {without_remedies(reason)}"
        for label, own in by_run.items()
        for name, status, reason in own
        if (name, status) not in still_open
    }
    if earlier and not still_open:
        last = "This date needs no action, but earlier ones did."
    parts = ["\n".join([wrapped(headline(run)), *_total(run), last]), *needs]
    if portfolio:
        parts += book_tables(portfolio)
    if portfolio and portfolio.figures:
        parts += [_portfolio(run, portfolio), *stress_tables(run), *breakdown_tables(portfolio)]
    if run.series:
        parts += _series(run)
    parts += [default_rate_summary(job) for job in run.default_rates if job.result]
    books = portfolio.every_book if portfolio else ()
    alerts = [f"{b.book or 'portfolio'}: {alert.message}" for b in books for alert in b.alerts]
    alerts += [f"{s.series}: {alert.message}" for s in run.series for alert in s.alerts]
    due = [f"{one.series}: {event_words(event, one.kind)}" for one, event in run.events_due]
    sections = {"Events due": due, "Warnings": _warnings(run), "Since earlier runs": alerts}
    sections["Needed action on earlier dates"] = [*earlier.values()]
    parts += [listed(title, lines, config) for title, lines in sections.items() if lines]
    # A terminal leaves the end in sight.
    closing = f"{last[:-1]}: see the top." if still_open else last
    return printable("\n\n".join([*parts, closing]))


def _total(run: Run) -> Iterator[str]:
    if not (whole := run.portfolio):
        return
    if whole.var is None:
        yield "The portfolio has no total VaR."
        return
    line = (
        f"Total {as_percent(run.var_level)} VaR {money(whole.var)} {whole.currency or ''}".strip()
    )
    line += f" ({whole.var / whole.previous_var - 1:+.1%})" if whole.previous_var else ""
    line += f", {as_percent(run.es_level)} ES {money(whole.figures[0].es)}"
    if whole.score and whole.score.latest:
        line += f", last P&L {money(whole.score.latest.realised, '+')}"
    yield line + ("." if whole.status == "ok" else f"; its status is {whole.status}.")


def _warnings(run: Run) -> list[str]:
    notes, portfolio = [note.message for note in run.notes], run.portfolio
    if (matrix := run.covariance) and matrix.reason and matrix.status != "failed":
        notes.append(f"covariance: {matrix.reason}")
    verdicts = portfolio.verdicts if portfolio else []
    notes += [f"{name}: {reason}" for name, status, reason in verdicts if status == "warning"]
    notes += [f"{s.series}: {s.reason}" for s in run.series if s.reason and not s.needs_action]
    notes += [f"{job.name}: {job.reason}" for job in run.default_rates if job.status == "warning"]
    return notes


def _series(run: Run) -> Iterator[str]:
    shown = run.series
    if len(shown) > MOST_ROWS:
        shown = tuple(sorted(shown, key=lambda result: not result.needs_action)[:MOST_ROWS])
    grid, legend = series_table(shown, run.var_level, run.es_level)
    yield grid
    if len(shown) < len(run.series):
        legend.append(f"{len(shown)} of {len(run.series):,} series are shown; the files have all.")
    verdicts = Counter(s.crosscheck.verdict for s in run.series if s.crosscheck)
    if verdicts:
        counts = (f"{verdict.replace('_', ' ')} {count}" for verdict, count in verdicts.items())
        legend.append(f"Cross-check against arch: {', '.join(counts)}.")
    yield "\n".join(map(wrapped, legend))
    ranked: dict[str, list[str]] = {}
    for result in filter(lambda result: result.ranking, shown):
        model = (result.recipe and result.recipe.model) or run.config["model"]
        criterion = model.get("criterion", FitOptions.criterion)
        ranked.setdefault(criterion, []).append(_ranking(result, criterion))
    for criterion, rankings in ranked.items():
        yield listed(f"Candidates by {criterion.upper()}, and how far behind the best", rankings)


def _ranking(result: SeriesResult, criterion: str) -> str:
    best, *others = result.ranking
    lowest, entries = getattr(best, criterion), [best.label]
    for other in others:
        value = getattr(other, criterion)
        behind = None if None in (value, lowest) else value - lowest
        entries.append(f"{other.label} ({cell(behind, '+.1f')})")
    return f"{result.series}: {'; '.join(entries)}"


def _portfolio(run: Run, portfolio: PortfolioResult) -> str:
    figures = portfolio.figures
    header = [in_currency("portfolio", portfolio.currency), "position"]
    titles = "VaR", f"{as_percent(run.es_level)} ES"
    header += [over(title, figure.horizon) for figure in figures for title in titles]
    parts = zip(*(figure.contributions for figure in figures), strict=True)
    by_position = (shares for shares in parts if shares[0].series)
    largest = sorted(by_position, key=lambda shares: -abs(shares[0].var or 0))[:_MOST_POSITIONS]
    rows = [["total", "", *(money(x) for figure in figures for x in (figure.var, figure.es))]]
    rows += [
        [
            f"  from {f'{shares[0].series[:40]} {shares[0].instrument[:40]}'.strip()}"
            f"{shares[0].book and f' in {shares[0].book[:40]}'}",
            money(shares[0].position),
            *(money(x) for share in shares for x in (share.var, share.es)),
        ]
        for shares in largest
    ]
    lines = [table(header, rows)]
    if portfolio.filled >= 0.005:
        lines.append(f"{portfolio.filled:.0%} is filled in, for holidays and short histories.")
    if score := portfolio.score:
        days = counted(score.days, "day")
        lines.append(f"Breached on {score.breaches} of {days}: the light is {score.zone}.")
    return "\n".join(lines)
