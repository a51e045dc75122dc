"""The arguments that `volfit fit` and `volfit check` share, and the work that they stand for."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from volfit.cli.options import Command, Given, is_config, with_options
from volfit.errors import SettingError
from volfit.options.declaring import require
from volfit.options.model import TRANSFORMS, FitOptions, ModelOptions
from volfit.options.reading import ReadOptions
from volfit.options.risk import RiskOptions, levels
from volfit.options.rules import Rules, day
from volfit.options.series import SeriesOptions
from volfit.processes import Progress

if TYPE_CHECKING:
    from volfit.assessment.assess import Assessment
    from volfit.assessment.jobs import Job, Plan, Work
    from volfit.assessment.records import RegressorUse

Source = Annotated[
    str, Argument(metavar="FILE|CONFIG", help="A file, a glob or a database URL; or a config.")
]
AsOf = Annotated[str | None, Option(metavar="DATE", help="Use nothing later. Default: the last.")]
_GROUPS = {"fitting": FitOptions, "risk": RiskOptions, "series": SeriesOptions, "rules": Rules}


def with_assessment_options(command: Command) -> Command:
    """The command gets each group's options in its `**given`."""
    command = with_options("model", ModelOptions, repeated=("vol", "dist"))(command)
    for parameter, group in {**_GROUPS, "reading": ReadOptions}.items():
        command = with_options(parameter, group)(command)
    return command


def work_asked(
    source: str, as_of: str | None, given: dict[str, Given], window: int | None
) -> "Work":
    if is_config(source):
        return _of_config(source, as_of, given)
    from volfit.assessment.records import Recipe
    from volfit.assessment.sources import file_work
    from volfit.fitting import Model

    settings, fitting = dict(given["model"]), given["fitting"]
    vols, dists = settings.pop("vol", [Model.vol]), settings.pop("dist", [Model.dist])
    models = [Model(vol, dist, **settings) for vol in vols for dist in dists]
    level, es_level = levels(given["risk"].get("level"), given["risk"].get("es_level"))
    risk = replace(RiskOptions(**given["risk"]), level=level, es_level=es_level)
    own = SeriesOptions(**given["series"])
    uses = [_use("mean", text) for text in own.mean_regressor]
    uses += [_use("variance", text) for text in own.variance_regressor]
    recipe = Recipe(fitting.get("window", window), vars(Rules(**given["rules"])), tuple(uses))
    last = as_of and require("--as-of", date.today() if as_of == "today" else as_of, day)
    reading, options = ReadOptions(**given["reading"]), FitOptions(**fitting)
    asked = recipe, last or None, own.position, own.events
    return file_work(source, reading, models, options, risk, *asked)


def assessed(plan: "Plan", jobs: "Sequence[Job]") -> "Iterator[Assessment]":
    """With progress, if it takes long."""
    from volfit.assessment.assess import assess

    progress = Progress("Fitted", len(jobs))
    for assessment in assess(plan, jobs):
        progress.advance(1)
        yield assessment


def _of_config(path: str, as_of: str | None, given: dict[str, Given]) -> "Work":
    from volfit.pipeline.daily import config_work

    columns = given["reading"].pop("columns", ())
    if any(given.values()):
        raise SettingError("With a config, only --as-of and --column choose. Set the rest in it.")
    logging.disable(logging.INFO)  # the command says what was inferred, in its own way
    try:
        return config_work(path, as_of).only(columns)
    finally:
        logging.disable(logging.NOTSET)


def _use(equation: str, text: str) -> "RegressorUse":
    from volfit.assessment.records import RegressorUse

    parts = text.removesuffix(":known").split(":")
    transform = parts.pop() if parts[-1] in TRANSFORMS else TRANSFORMS[0]
    if len(parts) < 2 or not parts[-1].isdecimal():
        raise SettingError(f"A regressor is COLUMN:LAG, such as VIX:1; got {text!r}.")
    column = ":".join(parts[:-1])
    name = column if transform == TRANSFORMS[0] else f"{column}_{transform}"
    return RegressorUse(name, equation, column, int(parts[-1]), transform, text.endswith(":known"))
