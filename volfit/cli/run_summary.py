"""A run as the terminal shows it: the figures, then the reasons, with what needs action last."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from volfit.assessment.records import SeriesResult
from volfit.cli.book_summary import book_tables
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
    reasons,
    table,
)
from volfit.display import counted
from volfit.flags import tally
from volfit.options.model import FitOptions
from volfit.risk.spec import as_percent
from volfit.store.records import PortfolioResult, Run

_MOST_POSITIONS = 20


def headline(run: Run) -> str:
    parts = tally(result.status for result in run.series)
    if run.default_rates:
        parts.append(counted(len(run.default_rates), "default-rate job"))
    return printable(f"{run.name} as of {run.as_of}, revision {run.revision}: {', '.join(parts)}")


def summary(run: Run, by_run: Mapping[str, Sequence[tuple[str, str, str]]]) -> str:
    """`by_run` has the actions of each date that was run, up to this one."""
    parts, portfolio = [headline(run)], run.portfolio
    if run.series:
        parts += _series(run)
    if portfolio and portfolio.figures:
        parts += [_portfolio(run, portfolio), *book_tables(portfolio), *stress_tables(portfolio)]
    elif portfolio:
        parts += book_tables(portfolio)
    parts += [default_rate_summary(job) for job in run.default_rates if job.result]
    books = portfolio.every_book if portfolio else ()
    alerts = [f"{s.series}: {alert.message}" for s in run.series for alert in s.alerts]
    alerts += [f"{b.book or 'portfolio'}: {alert.message}" for b in books for alert in b.alerts]
    actions = [f"{name} ({status}): {reason}" for name, status, reason in run.actions]
    still_open = {action[:2] for action in run.actions}
    earlier = {  # each once, on the last date that had it
        (name, status): f"{label}, {name} ({status}): {reason}"
        for label, own in by_run.items()
        for name, status, reason in own
        if (name, status) not in still_open
    }
    due = [f"{one.series}: {event_words(event, one.kind)}" for one, event in run.events_due]
    sections = {"Events due": due, "Warnings": _warnings(run), "Since earlier runs": alerts}
    sections |= {"Needed action on earlier dates": [*earlier.values()], "Needs action": actions}
    return printable("\n\n".join([*parts, *reasons(sections, bool(actions or earlier))]))


def _warnings(run: Run) -> list[str]:
    notes, portfolio = [note.message for note in run.notes], run.portfolio
    if (matrix := run.covariance) and matrix.reason and matrix.status != "failed":
        notes.append(f"covariance: {matrix.reason}")
    notes += [f"{s.series}: {s.reason}" for s in run.series if s.reason and not s.needs_action]
    verdicts = portfolio.verdicts if portfolio else []
    notes += [f"{name}: {reason}" for name, status, reason in verdicts if status == "warning"]
    notes += [f"{job.name}: {job.reason}" for job in run.default_rates if job.status == "warning"]
    if portfolio and portfolio.status == "warning":
        notes.append(f"portfolio: {portfolio.reason}")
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
    yield "\n".join(legend)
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
