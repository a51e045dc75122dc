"""A run as the terminal shows it: the figures, then the reasons, with what needs action last."""

from collections import Counter
from collections.abc import Iterator

from volfit.assessment.records import SeriesResult
from volfit.cli.terminal import cell, listed, money, printable, size, table
from volfit.flags import STATUSES
from volfit.options.model import FitOptions
from volfit.risk.spec import as_percent
from volfit.store.records import DefaultRateResult, Portfolio, Run

_MOST_ROWS = 60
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
    parts += [_default_rates(job) for job in run.default_rates if job.result]
    notes = [note.message for note in run.notes]
    notes += [f"{s.series}: {s.reason}" for s in run.series if s.reason and not s.needs_action]
    alerts = [f"{s.series}: {alert.message}" for s in run.series for alert in s.alerts]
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


def model_name(result: SeriesResult) -> str:
    """The equation and distribution that the figures come from."""
    return result.forecaster.label.partition(", ")[0] if result.forecaster else "-"


def _series(run: Run) -> Iterator[str]:
    shown = run.series
    if len(shown) > _MOST_ROWS:
        shown = tuple(sorted(shown, key=lambda result: not result.needs_action)[:_MOST_ROWS])
    rows = [row for result in shown for row in _rows(result)]
    header = list(dict.fromkeys(column for row in rows for column in row))
    text_columns = [name for name in ("series", "status", "model", "side") if name in header]
    header = text_columns + [name for name in header if name not in text_columns]
    yield table(header, ([row.get(name, "") for name in header] for row in rows), len(text_columns))

    legend = [
        f"Next-day volatility, {as_percent(run.var_level)} VaR and {as_percent(run.es_level)} ES: "
        "losses are positive, and long unless a side is named."
    ]
    if any(result.kind != "level" for result in shown):
        legend.append("Percentages are log returns. The files hold them as decimals.")
    if any(result.kind == "level" for result in shown):
        legend.append("Figures without a % sign are in the input's own unit.")
    if len(shown) < len(run.series):
        legend.append(f"{len(shown)} of {len(run.series):,} series are shown; the files have all.")
    verdicts = Counter(s.crosscheck.verdict for s in run.series if s.crosscheck)
    if verdicts:
        counts = (f"{verdict.replace('_', ' ')} {count}" for verdict, count in verdicts.items())
        legend.append(f"Cross-check against arch: {', '.join(counts)}.")
    yield "\n".join(legend)
    criterion = run.config["model"].get("criterion", FitOptions.criterion)
    if rankings := [_ranking(result, criterion) for result in shown if result.ranking]:
        yield listed(f"Candidates by {criterion.upper()}, and how far behind the best", rankings)


def _ranking(result: SeriesResult, criterion: str) -> str:
    best, *others = result.ranking
    lowest, entries = getattr(best, criterion), [best.label]
    for other in others:
        value = getattr(other, criterion)
        behind = None if None in (value, lowest) else value - lowest
        entries.append(f"{other.label} ({cell(behind, '+.1f')})")
    return f"{result.series}: {'; '.join(entries)}"


def _rows(result: SeriesResult) -> Iterator[dict[str, str]]:
    """One for each side."""
    first = {"series": result.series[:40], "status": result.status}
    first["model"] = model_name(result)
    first["volatility"] = size(result.volatility, result.kind)
    for side in dict.fromkeys(figure.side for figure in result.risk) or ["long"]:
        row, first = first | ({} if side == "long" else {"side": side}), {}
        for figure in (figure for figure in result.risk if figure.side == side):
            days = "" if figure.horizon == 1 else f" {figure.horizon}d"
            row[f"VaR{days}"] = size(figure.var, result.kind)
            row[f"ES{days}"] = size(figure.es, result.kind)
        yield row


def _portfolio(run: Run, portfolio: Portfolio) -> str:
    figures = portfolio.figures
    header = [f"portfolio{f' ({portfolio.currency})' if portfolio.currency else ''}", "position"]
    for figure in figures:
        days = "" if figure.horizon == 1 else f" {figure.horizon}d"
        header += [f"VaR{days}", f"{as_percent(run.es_level)} ES{days}"]
    by_position = zip(*(figure.contributions for figure in figures), strict=True)
    largest = sorted(by_position, key=lambda shares: -abs(shares[0].var))[:_MOST_POSITIONS]
    rows = [["total", "", *(money(x) for figure in figures for x in (figure.var, figure.es))]]
    rows += [
        [
            f"  from {shares[0].series[:40]}",
            money(shares[0].position),
            *(money(x) for share in shares for x in (share.var, share.es)),
        ]
        for shares in largest
    ]
    return table(header, rows)


def _default_rates(job: DefaultRateResult) -> str:
    result = job.result or {}
    header = [job.name, "defaults", "years", "rate a year", f"{result['level'] * 100:g}% interval"]
    header += [f"PD {years:g}y" for years in result["horizons"]]
    groups = [(" ".join(row["group"].values()), row) for row in result["groups"][:_MOST_ROWS]]
    rows = (
        [
            name,
            cell(row["events"], ","),
            cell(row["exposure"], ",.1f"),
            cell(row["rate"], ".3%"),
            f"{cell(row['low'], '.3%')} to {cell(row['high'], '.3%')}",
            *(cell(horizon["pd"], ".3%") for horizon in row["pd"]),
        ]
        for name, row in [*groups, ("all", result["total"])]
    )
    return table(header, rows)
