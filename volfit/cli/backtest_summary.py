"""A backtest as the terminal shows it: the figures, then the reasons, the gravest last."""

from collections.abc import Iterator
from textwrap import fill

from volfit.backtesting import Evidence, MarginBacktest
from volfit.backtesting.evidence import HYPOTHETICAL
from volfit.cli.terminal import MOST_ROWS, cell, money, printable, reasons, table, wrapped
from volfit.options.backtest import Design
from volfit.report.conclusions import conclusion
from volfit.risk.spec import as_percent
from volfit.shell import CONFIG


def summary(evidence: Evidence, config: str = CONFIG) -> str:
    parts = [evidence.headline, _series(evidence), fill(_legend(evidence), 100)]
    if len(list(evidence.comparisons())) == 1:
        parts += _in_full(evidence)
    elif rivals := conclusion(evidence.singles):
        parts += [_models(evidence), "\n".join(map(wrapped, rivals))]
    if evidence.margin:
        parts.append(_margin(evidence.margin))
    told = [(s.needs_action, f"{s.name}: {s.reason}") for s in evidence.series if s.reason]
    sections = {
        "Notes": [
            *evidence.notes,
            *filter(None, [evidence.weakness, bool(evidence.books) * HYPOTHETICAL]),
        ],
        "Warnings": [reason for needs_action, reason in told if not needs_action],
        "Needs action": [reason for needs_action, reason in told if needs_action],
    }
    return printable("\n\n".join([*parts, *reasons(sections, evidence.needs_action, config)]))


def _series(evidence: Evidence) -> str:
    shown = evidence.table
    if len(shown) > MOST_ROWS:
        shown = shown.sort_values("status", key=lambda s: s.isin(["ok", "warning"]), kind="stable")
    header = ["series", "status", "model", "side", "days", "breaches", "expected", "rate"]
    rows = (
        [
            row["series"][:40],
            row["status"],
            cell(row["model"]).partition(", ")[0],
            cell(row["side"]),
            *(cell(row[count], ",") for count in ("days", "breaches")),
            cell(row["expected"], ",.1f"),
            cell(row["breach_rate"], ".2%"),
            cell(row["kupiec_p"], ".3f"),
            *(cell(row[zone]) for zone in ("zone", "zone_last_250")),
        ]
        for row in shown[:MOST_ROWS].to_dict("records")
    )
    return table([*header, "Kupiec p", "zone", "last 250"], rows, text_columns=4)


def _legend(evidence: Evidence) -> str:
    how = f" by {evidence.risk_method}. {evidence.design}" if evidence.design else "."
    cut = f" {MOST_ROWS} rows are shown; --json has all." if len(evidence.table) > MOST_ROWS else ""
    return f"{(evidence.design or Design()).span} {as_percent(evidence.level)} VaR{how}{cut}"


def _models(evidence: Evidence) -> str:
    header = ["model", "side", "series", "breach rate", "pass Kupiec", "red"]
    rows = (
        [
            row.model,
            row.side,
            f"{row.series:,}",
            f"{row.breach_rate:.2%}",
            f"{row.pass_kupiec * row.series:,.0f}",
            *(f"{count:,}" for count in (row.red, row.best_qlike, row.best_quantile_loss)),
        ]
        for row in evidence.pooled.reset_index().itertuples()
    )
    return table([*header, "lowest QLIKE", "quantile loss"], rows, text_columns=2)


def _in_full(evidence: Evidence) -> Iterator[str]:
    """A single series has room for each test and each model."""
    ((*_, comparison),) = evidence.comparisons()
    tests = (
        [test, row["verdict"], cell(row["statistic"], ".4g"), cell(row["p_value"], ".4f")]
        for test, row in comparison.main.tests.iterrows()
    )
    yield table(["test", "verdict", "statistic", "p-value"], tests, text_columns=2)
    not_run = comparison.main.tests.query("verdict == 'not run'")["reading"]
    yield from (f"{test}: {reading}" for test, reading in not_run.items())
    if len(comparison.backtests) > 1:
        models = (
            [
                row.Index,
                f"{row.breach_rate:.2%}",
                f"{row.kupiec_p:.3f}",
                *(cell(loss, ".6g") for loss in (row.qlike, row.quantile_loss)),
            ]
            for row in comparison.table.itertuples()
        )
        yield table(["model", "breach rate", "Kupiec p", "QLIKE", "quantile loss"], models)
        yield fill(comparison.reading, 100)


def _margin(found: MarginBacktest) -> str:
    header = ["tool", "breaches", "coverage", "mean", "peak to trough", "1-day call", "5-day call"]
    rows = (
        [
            row.Index,
            cell(row.breaches, ","),
            cell(row.coverage, ".2%"),
            money(row.mean),
            cell(row.peak_to_trough, ".2f"),
            money(row.call_1d),
            money(row.call_5d),
        ]
        for row in found.table.itertuples()
    )
    return "\n".join([found.title, table(header, rows), *(wrapped(str(f)) for f in found.flags)])
