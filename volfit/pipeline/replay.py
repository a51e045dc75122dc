"""A stored run computed again, from the config and the inputs that it recorded."""

from pydantic import ValidationError

from volfit.config import Settings
from volfit.forecasting import Source
from volfit.pipeline.evaluation import EarlierRuns, Evaluation, evaluate
from volfit.pipeline.inputs import MarketData
from volfit.store import Run, StoreError


def settings_of(run: Run) -> Settings:
    try:
        return Settings.model_validate(run.config)
    except ValidationError as error:
        raise StoreError(f"The config of run {run.label} cannot be used here: {error}") from None


def as_published(run: Run) -> Evaluation:
    return Evaluation(run.by_series, run.portfolio, run.default_rates, run.covariance)


def replay(run: Run, data: MarketData, settings: Settings) -> Evaluation:
    """A series whose fit fails falls back to the same old parameters as it did in the run."""
    last_good = {
        result.series: result.fallback
        for result in run.series
        if result.fallback and result.fallback.source == Source.LAST_GOOD
    }
    return evaluate(settings, data, run.as_of, earlier=EarlierRuns(last_good=last_good.get))
