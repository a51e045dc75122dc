"""Forecasters of one series side by side: mean losses, tests of each pair, and the best set."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from volfit.arrays import Array
from volfit.backtesting.result import Backtest
from volfit.display import Shown, Summary, plain
from volfit.errors import InputError, SettingError
from volfit.inference.intervals import require_level
from volfit.options.backtest import FEWEST_TESTED, Design
from volfit.options.declaring import require_choice
from volfit.risk.backtests import diebold_mariano, model_confidence_set, qlike, quantile_loss
from volfit.risk.backtests.table import SIGNIFICANCE
from volfit.signatures import public_methods

if TYPE_CHECKING:
    from matplotlib.axes import Axes
LOSSES = {"qlike": "QLIKE", "quantile_loss": "quantile loss"}
MCS = {loss: f"mcs_p_{loss}" for loss in LOSSES}  # the columns of the model confidence set
MEASURED = "qlike_realised"  # a further loss, where there is a realised measure
_WORDS = LOSSES | {MEASURED: "QLIKE against the realised measure"}
_COVERAGE = ("days", "breaches", "breach_rate", "kupiec_p", "zone")
_PAIRS = ("loss", "model", "rival", "statistic", "p_value", "better")


@public_methods
@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Shown, Mapping[int, "Comparison"]):
    """Backtests side by side. `comparison[horizon]` is the part of one horizon."""

    backtests: dict[str, Backtest]
    failures: Mapping[str, str]  # why a candidate could not be backtested
    table: pd.DataFrame  # a row per model; the losses are means over the days that all cover
    pairs: pd.DataFrame  # a negative statistic favours `model` over `rival`
    # Of several horizons, the tables have the rows of each, and the backtests are the first's.
    _parts: Mapping[int, "Comparison"] = field(default_factory=dict)

    @classmethod
    def of(
        cls, backtests: Iterable[Backtest], failures: Mapping[str, str] | None = None
    ) -> "Comparison":
        """From backtests of one VaR level on the same days."""
        by_label = {backtest.label: backtest for backtest in backtests}
        labels, losses = list(by_label), _shared_losses(list(by_label.values()))
        columns = {key: [getattr(b, key) for b in by_label.values()] for key in _COVERAGE}
        shown = dict.fromkeys([*LOSSES, *losses])
        means = {loss: losses[loss].mean(axis=1) if loss in losses else np.nan for loss in shown}
        sets = {
            f"mcs_p_{loss}": model_confidence_set(losses[loss]) if loss in losses else np.nan
            for loss in shown
        }
        table = pd.DataFrame(columns | means | sets, pd.Index(labels, name="model"))
        pairs = []
        for loss, rows in losses.items():
            for (model, own), (rival, other) in combinations(zip(labels, rows, strict=True), 2):
                result = diebold_mariano(own, other)
                better = model if result.value < 0 else rival
                significant = result.p_value < SIGNIFICANCE
                pairs.append((loss, model, rival, *result, better if significant else "neither"))
        return cls(by_label, failures or {}, table, pd.DataFrame(pairs, columns=_PAIRS))

    @classmethod
    def over(cls, parts: Mapping[int, "Comparison"]) -> "Comparison":
        table = pd.concat({days: each.table for days, each in parts.items()}, names=["horizon"])
        pairs = pd.concat({days: each.pairs for days, each in parts.items()}, names=["horizon"])
        return replace(next(iter(parts.values())), table=table, pairs=pairs, _parts=parts)

    def __getitem__(self, horizon: int) -> "Comparison":
        return (self._parts or {self.main.spec.horizon: self})[horizon]

    def __iter__(self) -> Iterator[int]:
        return iter(self._parts or [self.main.spec.horizon])

    def __len__(self) -> int:
        return len(self._parts) or 1

    __eq__, __hash__ = object.__eq__, object.__hash__  # a mapping's would never end

    @property
    def main(self) -> Backtest:
        """The first candidate's."""
        return next(iter(self.backtests.values()))

    def without_forecasts(self) -> "Comparison":
        backtests = {label: one.without_forecasts() for label, one in self.backtests.items()}
        return replace(self, backtests=backtests)

    def best(self, loss: str = "qlike") -> str | None:
        """The model with the lowest mean loss, whether or not its lead is beyond chance."""
        self._require_loss(loss)
        return self.table[loss].idxmin() if self.table[loss].count() else None

    def confidence_set(self, loss: str = "qlike", level: float = 0.95) -> list[str]:
        """The models that may be the best: the set holds the best one with this confidence."""
        self._require_loss(loss)
        require_level(level)
        return self.table.index[self.table[f"mcs_p_{loss}"] >= round(1 - level, 12)].tolist()

    def _require_loss(self, loss: str) -> None:
        if self._parts:
            raise SettingError(f"Choose a horizon first, as in comparison[{next(iter(self))}].")
        require_choice("loss", loss, [each for each in _WORDS if each in self.table])

    @property
    def reading(self) -> str:
        sentences = [f"{each.main.span}: {each.reading}" for each in self._parts.values()]
        if sentences:
            return " ".join(sentences)
        for loss, pairs in self.pairs.groupby("loss", sort=False):
            best = self.best(loss)
            own = pairs[(pairs["model"] == best) | (pairs["rival"] == best)]
            tied = own.loc[own["better"] != best, ["model", "rival"]].to_numpy().ravel()
            if rivals := [label for label in tied if label != best]:
                verdict = f"but its lead over {' and '.join(rivals)} is within chance"
            else:
                verdict = "and its lead is beyond chance"
            sentences.append(f"{best} has the lowest {_WORDS[loss]}, {verdict}.")
            members = self.confidence_set(loss)
            held = "every model" if len(members) == len(self.table) else " and ".join(members)
            sentences.append(f"The 95% model confidence set holds {held}.")
        return " ".join(sentences)

    def summary(self) -> Summary:
        main = self.main
        name = "" if main.name is None else f"{main.name}: "
        if self._parts:
            table = self.table.dropna(axis=1, how="all")
            return Summary(f"{name}backtests compared", [table, self.reading])
        parts = [
            f"{(main.design or Design()).span} {main.subject}. {main.design or ''}".strip(),
            self.table.dropna(axis=1, how="all"),
            *([self.reading, self.pairs.set_index(list(_PAIRS[:3]))] if len(self.pairs) else []),
            *(f"Note on {b.label}: {flag}" for b in self.backtests.values() for flag in b.flags),
            *(f"{label} is left out. {why}" for label, why in self.failures.items()),
        ]
        return Summary(f"{name}backtests compared", parts)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Each model's VaR against the outcomes, at the first horizon."""
        ax = self.main.plot_outcomes(ax, self.summary().title)
        for label, own in self.backtests.items():
            label = f"{plain(label)}: {own.breach_rate:.2%} breached"
            ax.plot(own.spec.sign * own.forecasts["var"], linewidth=1, label=label)
        ax.legend()
        return ax


@np.errstate(all="ignore")
def _shared_losses(backtests: list[Backtest]) -> dict[str, Array]:
    """For each loss that applies, a row per forecaster over the days that all cover."""

    def rows(column: str) -> Array:
        return np.array([backtest.forecasts[column].to_numpy() for backtest in backtests])

    first, losses = backtests[0], {}
    realised = first.forecasts["realised"]
    for other in backtests[1:]:
        same_figure = (other.spec.level, other.spec.sign) == (first.spec.level, first.spec.sign)
        if not (same_figure and realised.equals(other.forecasts["realised"])):
            raise InputError("Backtests compare only on the same days, outcomes, level and side.")
    realised = realised.to_numpy()
    if all("volatility" in backtest.forecasts for backtest in backtests):
        losses["qlike"] = qlike(realised, rows("volatility"))
    pnl = -first.spec.sign * realised
    losses["quantile_loss"] = quantile_loss(pnl, rows("var"), first.spec.level)
    shared = np.isfinite(list(losses.values())).all(axis=(0, 1))
    if shared.sum() < FEWEST_TESTED:
        raise InputError(f"The forecasts share {shared.sum()} days: too few to compare them.")
    losses = {loss: values[:, shared] for loss, values in losses.items()}
    measure = np.asarray(first.forecasts.get("measure", np.nan))
    if "qlike" in losses and (seen := shared & (measure > 0)).sum() >= FEWEST_TESTED:
        # A measure may miss the night, or be a range, so it takes the squared returns' mean.
        proxy = measure[seen] * np.square(realised[seen]).sum() / measure[seen].sum()
        losses[MEASURED] = qlike(np.sqrt(proxy), rows("volatility")[:, seen])
    return losses
