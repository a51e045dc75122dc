"""What `volfit mle` is asked, and its answer as text for people and as a record for programs."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

import pandas as pd

from volfit.display import Summary, save_figure
from volfit.errors import SettingError
from volfit.estimators.maximum_likelihood import mle
from volfit.estimators.moments import MomentFit, mom
from volfit.estimators.ranking import rank_distributions
from volfit.estimators.regression import Regression, ols
from volfit.estimators.result import DistributionFit
from volfit.inference.intervals import PointEstimate
from volfit.options.declaring import require_choice
from volfit.options.mle import MleOptions
from volfit.strict_json import jsonable

FORMAT = 1
_FAMILY_OPTIONS = ("components", "max_variance_ratio")
_OF_A_FIT = ("errors", "interval", "level", "test", "quantile", "exceedance", "plot")


@dataclass(frozen=True)
class Answer:
    summaries: list[Summary]
    record: dict[str, Any]
    converged: bool = True

    def __str__(self) -> str:
        return "\n\n".join(map(repr, self.summaries))

    def to_dict(self) -> dict[str, Any]:
        return jsonable({"format": FORMAT} | self.record)


@dataclass(frozen=True)
class Request(MleOptions):
    """What was asked of `volfit mle`."""

    def answer(self, y: pd.Series, x: pd.DataFrame) -> Answer:
        if x.shape[1]:
            self._allow("a regression", "errors", "level", "test")
            return self._of_regression(ols(y, x, self.errors))
        if self.moments:
            self._allow("the method of moments", "dist", "moments")
            if not self.dist:
                raise SettingError("--moments needs a distribution, such as --dist gamma.")
            moments = mom(y, self.dist)
            record = {"method": "mom", "dist": self.dist} | _record(moments, moments.table())
            return Answer([moments.summary()], record)
        if self.dist:
            self._allow("a named distribution", "dist", *_FAMILY_OPTIONS, *_OF_A_FIT)
            return self._of_fit(mle(y, self.dist, **self._given(*_FAMILY_OPTIONS)))
        self._allow("a ranking; give --dist", "criterion", *_OF_A_FIT)
        ranking = rank_distributions(y, **self._given("criterion"))
        best = self._of_fit(ranking.best)
        ranks = {
            "criterion": ranking.criterion,
            "ranking": ranking.table.reset_index(names="dist").to_dict("records"),
            "left_out": ranking.left_out,
        }
        return Answer([ranking.summary(), *best.summaries], best.record | ranks)

    def _given(self, *names: str) -> dict[str, Any]:
        return {
            name: value for name in names if (value := getattr(self, name)) not in (None, {}, ())
        }

    def _allow(self, what: str, *names: str) -> None:
        for name in self._given(*(option.name for option in fields(self))):
            if name not in names:
                raise SettingError(f"--{name.replace('_', '-')} does not apply to {what}.")

    @property
    def _level(self) -> float:
        return 0.95 if self.level is None else self.level

    def _of_fit(self, fit: DistributionFit) -> Answer:
        kind = fit.errors_for(self.interval, self.errors)
        method = self.interval or fit.interval_method(kind)
        record = {"method": "mle", "dist": fit.dist, "converged": fit.converged}
        record |= {"errors": kind, "interval": method, "level": self._level}
        record |= _record(fit, fit.table(self._level, method, kind), "loglik", "aic", "bic")
        summaries = [fit.summary(self._level, method, kind)]
        derived = {f"quantile {q:g}": fit.quantile(q, kind) for q in self.quantile}
        derived |= {f"P(X > {x:g})": fit.exceedance(x, kind) for x in self.exceedance}
        if derived:
            record["derived"] = {name: _row(estimate) for name, estimate in derived.items()}
            table = pd.DataFrame(record["derived"]).T
            summaries.append(Summary("Functions of the parameters", [table]))
        if self.plot:
            _save_plots(fit, self._level, Path(self.plot))
        return self._with_test(fit, Answer(summaries, record, fit.converged))

    def _of_regression(self, fit: Regression) -> Answer:
        kind = fit.errors
        figures = ("loglik", "aic", "bic", "variance", "residual_sd", "r_squared", "f_statistic")
        record = {"method": "ols", "errors": kind, "level": self._level}
        record |= _record(fit, fit.table(self._level, kind), *figures)
        return self._with_test(fit, Answer([fit.summary(self._level, kind)], record))

    def _with_test(self, fit: DistributionFit | Regression, answer: Answer) -> Answer:
        if not self.test:
            return answer
        test = fit.test(**self.test)
        held = ", ".join(f"{name} = {value:g}" for name, value in self.test.items())
        reading = f"Statistic {test.statistic:.6g} on {test.df} df, p {test.p_value:.4g}."
        is_wald = isinstance(fit, Regression) and fit.is_robust
        summary = Summary(f"{'Wald' if is_wald else 'Likelihood-ratio'} test of {held}", [reading])
        record = answer.record | {"test": {"hypothesis": held} | asdict(test)}
        return Answer([*answer.summaries, summary], record, answer.converged)


def _row(estimate: PointEstimate) -> dict[str, float]:
    return {"estimate": estimate.value, "std_error": estimate.std_error}


def _record(
    fit: DistributionFit | MomentFit | Regression, table: pd.DataFrame, *figures: str
) -> dict[str, Any]:
    columns = table.rename(columns={"estimate": "params", "std_error": "std_errors"}).to_dict()
    flags = [asdict(flag) for flag in fit.flags]
    return {name: getattr(fit, name) for name in ("nobs", *figures)} | columns | {"flags": flags}


def _save_plots(fit: DistributionFit, level: float, path: Path) -> None:
    """The Q-Q plot and every parameter's profile, on one page in the format of the suffix."""
    from matplotlib.figure import Figure

    require_choice("The plot's suffix", path.suffix.lower(), (".png", ".svg", ".pdf"))
    names = fit.params.index
    columns = min(len(names) + 1, 3)
    rows = -(-(len(names) + 1) // columns)
    figure = Figure((4.5 * columns, 3.6 * rows), layout="constrained")
    fit.plot_qq(figure.add_subplot(rows, columns, 1))
    for place, name in enumerate(names, 2):
        fit.plot_profile(name, level, figure.add_subplot(rows, columns, place))
    save_figure(figure, path)
