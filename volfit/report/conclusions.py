"""What a backtest comes to: which models passed, and which did best."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from volfit.backtesting import Evidence
from volfit.backtesting.verdict import STATUSES
from volfit.report.actions import Item
from volfit.report.page import link_to


@dataclass
class Standing:
    """One model over all the series. A series with two sides counts once, by its worse."""

    statuses: Counter[str] = field(default_factory=Counter)
    in_use: int = 0
    rejected: list[Item] = field(default_factory=list)
    rejected_unused: int = 0  # on series that use another model, and so need no action
    compared: int = 0  # sides on which it had a rival
    wins: int = 0  # of those, by quantile loss
    in_set: int = 0  # of those, where it is in the model confidence set

    @property
    def series(self) -> int:
        return self.statuses.total()


def standings_of(validation: Evidence) -> dict[str, Standing]:
    standings: dict[str, Standing] = defaultdict(Standing)
    for one in validation.series:
        statuses = defaultdict(list)
        for comparison in one.comparisons.values():
            best = comparison.best("quantile_loss")
            members = comparison.confidence_set("quantile_loss")
            for label, backtest in comparison.backtests.items():
                statuses[label].append(one.status_of(backtest))
                if len(comparison.backtests) > 1:
                    standings[label].compared += 1
                    standings[label].wins += label == best
                    standings[label].in_set += label in members
        for place, (label, own) in enumerate(statuses.items()):
            standing, status = standings[label], max(own, key=STATUSES.index)
            standing.statuses[status] += 1
            standing.in_use += place == 0
            if status == "rejected":
                standing.rejected.append(Item(one.name, link_to(one.name), status, ""))
                standing.rejected_unused += place > 0
    return dict(standings)


def conclusion(standings: dict[str, Standing]) -> str:
    """The best model is rejected least often and, among equals, has the lowest loss most often."""
    rivals = {label: own for label, own in standings.items() if own.compared}
    if not rivals:
        return ""
    merits = {
        label: (-len(own.rejected) / own.series, own.wins / own.compared)
        for label, own in rivals.items()
    }
    best = [label for label, merit in merits.items() if merit == max(merits.values())]
    own = rivals[best[0]]
    lead = f"{best[0]} does best:" if len(best) == 1 else f"{' and '.join(best)} do equally well:"
    sentence = (
        f"{lead} rejected on {len(own.rejected):,} of {own.series:,} series, with the lowest "
        f"quantile loss in {own.wins:,} of {own.compared:,} comparisons."
    )
    close = [n for n, other in rivals.items() if n not in best and other.in_set == other.compared]
    if close:
        sentence += (
            f" The lead in that loss over {' and '.join(close)} is within chance everywhere."
        )
    return sentence
