"""A run as the terminal shows it: the figures, then the reasons, with what needs action last."""

from collections import Counter
from collections.abc import Iterator

from volfit.assessment.records import SeriesResult
from volfit.cli.book_summary import book_tables
from volfit.cli.default_rate_summary import default_rate_summary
from volfit.cli.series_table import series_table
from volfit.cli.stress_summary import stress_tables
from volfit.cli.terminal import MOST_ROWS, cell, listed, money, printable, table
from volfit.flags import STATUSES
from volfit.options.model import FitOptions
from volfit.risk.spec import as_percent
from volfit.store.records import PortfolioResult, Run

_MOST_POSITIONS = 20


def headline(run: Run) -> str:
    counts = Counter(result.status for result in run.series)
    parts = [f"{counts[status]:,} {status}" for status in STATUSES if counts[status]]
    if run.default_rates:
        parts.append(f"{len(run.default_rates)} default-rate job(s)")
    return printable(f"{run.name} as of {run.as_of}, revision {run.revision}: {', '.join(parts)}")


def summary(run: Run) -> str:
    parts = [headline(run)]
    if run.series:
        parts += _series(run)
    if run.portfolio and run.portfolio.figures:
        parts.append(_portfolio(run, run.portfolio))
    parts += book_tables(run.portfolio) if run.portfolio else ()
    parts += stress_tables(run.portfolio) if run.portfolio and run.portfolio.figures else ()
    parts += [default_rate_summary(job) for job in run.default_rates if job.result]
    notes = [note.message for note in run.notes]
    if (matrix := run.covariance) and matrix.reason and matrix.status != "failed":
        notes.append(f"covariance: {matrix.reason}")
    notes += [f"{s.series}: {s.reason}" for s in run.series if s.reason and not s.needs_action]
    verdicts = run.portfolio.verdicts if run.portfolio else []
    notes += [f"{name}: {reason}" for name, status, reason in verdicts if status == "warning"]
    notes += [f"{job.name}: {job.reason}" for job in run.default_rates if job.status == "warning"]
    alerts = [f"{s.series}: {alert.message}" for s in run.series for alert in s.alerts]
    books = (run.portfolio, *run.portfolio.books) if run.portfolio else ()
    notes += [f"portfolio: {book.reason}" for book in books[:1] if book.status == "warning"]
    alerts += [f"{b.book or 'portfolio'}: {alert.message}" for b in books for alert in b.alerts]
    actions = [f"{name} ({status}): {reason}" for name, status, reason in run.actions]
    for title, lines in (
        ("Warnings", notes),
        ("Since earlier runs", alerts),
        ("Needs action", actions),
    ):
        if lines:
            parts.append(listed(title, lines))
    if not actions:
        parts.append("Nothing needs action.")
    return printable("\n\n".join(parts))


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
    header = [f"portfolio{f' ({portfolio.currency})' if portfolio.currency else ''}", "position"]
    for figure in figures:
        days = "" if figure.horizon == 1 else f" {figure.horizon}d"
        header += [f"VaR{days}", f"{as_percent(run.es_level)} ES{days}"]
    parts = zip(*(figure.contributions for figure in figures), strict=True)
    by_position = (shares for shares in parts if shares[0].series)
    largest = sorted(by_position, key=lambda shares: -abs(shares[0].var or 0))[:_MOST_POSITIONS]
    rows = [["total", "", *(money(x) for figure in figures for x in (figure.var, figure.es))]]
    rows += [
        [
            f"  from {shares[0].series[:40]}{shares[0].book and f' in {shares[0].book[:40]}'}",
            money(shares[0].position),
            *(money(x) for share in shares for x in (share.var, share.es)),
        ]
        for shares in largest
    ]
    lines = [table(header, rows)]
    if portfolio.filled >= 0.005:
        lines.append(f"{portfolio.filled:.0%} is filled in, for holidays and short histories.")
    if score := portfolio.score:
        lines.append(
            f"Breached on {score.breaches} of {score.days} day(s): the light is {score.zone}."
        )
    return "\n".join(lines)
