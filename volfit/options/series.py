"""What a config says of a series elsewhere, for a command that has none."""

from dataclasses import dataclass

from volfit.options.declaring import Options, option

_REGRESSOR = "COLUMN:LAG of the file, as written. Add :squared_return or the like, or :known."


@dataclass(frozen=True)
class SeriesOptions(Options):
    mean_regressor: tuple[str, ...] = option((), _REGRESSOR)
    variance_regressor: tuple[str, ...] = option((), _REGRESSOR)
    position: float | None = option(None, "A market value, negative when short.")
    events: str | None = option(None, "A file of past and coming dates, such as earnings.")
