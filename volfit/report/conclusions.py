"""What a backtest comes to: where each model passed, and how the one in use did against each."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from volfit.backtesting import SeriesBacktest
from volfit.backtesting.verdict import STATUSES
from volfit.report.actions import Item
from volfit.report.page import link_to

OUTCOMES = ("better", "worse", "no different")


@dataclass
class Standing:
    """One model over all the series. A series with two sides counts once, by its worse."""

    statuses: Counter[str] = field(default_factory=Counter)
    in_use: int = 0
    rejected: list[Item] = field(default_factory=list)
    rejected_unused: int = 0  # on series that use another model, and so need no action

    @property
    def series(self) -> int:
        return self.statuses.total()


def standings_of(series: Iterable[SeriesBacktest]) -> dict[str, Standing]:
    standings: dict[str, Standing] = defaultdict(Standing)
    for one in series:
        statuses = defaultdict(list)
        for comparison in one.comparisons.values():
            for label, backtest in comparison.backtests.items():
                statuses[label].append(one.status_of(backtest))
        for place, (label, own) in enumerate(statuses.items()):
            standing, status = standings[label], max(own, key=STATUSES.index)
            standing.statuses[status] += 1
            standing.in_use += place == 0
            if status == "rejected":
                standing.rejected.append(Item(one.name, link_to(one.name), status, ""))
                standing.rejected_unused += place > 0
    return dict(standings)


def outcomes_of(one: SeriesBacktest) -> dict[tuple[str, str, str], str]:
    """By the model in use, a rival and a loss: Diebold and Mariano's verdict, on the worse side."""
    winners = defaultdict(set)
    for comparison in one.comparisons.values():
        for pair in comparison.pairs.itertuples():
            if pair.model == comparison.main.label:
                winners[pair.model, pair.rival, pair.loss].add(pair.better)
    return {
        (own, rival, loss): "worse" if rival in won else "better" if own in won else "no different"
        for (own, rival, loss), won in winners.items()
    }


def contests_of(
    series: Iterable[SeriesBacktest],
) -> dict[tuple[str, str, str], dict[str, list[Item]]]:
    """The series with each outcome. The VaR's loss comes first."""
    found: dict[tuple[str, str, str], dict[str, list[Item]]] = {}
    for one in series:
        for key, outcome in outcomes_of(one).items():
            own = found.setdefault(key, {each: [] for each in OUTCOMES})
            own[outcome].append(Item(one.name, link_to(one.name), "", ""))
    return dict(sorted(found.items(), key=lambda item: item[0][2] != "quantile_loss"))


def conclusion(series: Iterable[SeriesBacktest]) -> list[str]:
    """A sentence for each rival. It counts, and names no winner."""
    return [
        f"Against {rival}, the VaR of {model} is better on {len(own['better']):,} series, worse "
        f"on {len(own['worse']):,} and no different on {len(own['no different']):,}."
        for (model, rival, loss), own in contests_of(series).items()
        if loss == "quantile_loss"
    ]
