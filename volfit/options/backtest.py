"""Which days a backtest forecasts, and from which days before them."""

from dataclasses import dataclass

from volfit.errors import SettingError
from volfit.options.declaring import Options, option, true_or_false, whole

BASEL_DAYS = 250  # that the traffic light looks back over
FEWEST_TESTED = 10  # days that the tests are run on


@dataclass(frozen=True)
class Design(Options):
    window: int = option(1000, "The returns in each fit, or in the first if expanding.", whole())
    refit_every: int = option(1, "Days between refits.", whole())
    expanding: bool = option(False, "Fit all the earlier days.", true_or_false)
    days: int | None = option(None, "Forecast only the last so many days.", whole(FEWEST_TESTED))
    min_window: int | None = option(None, "Let a window grow from so many returns.", whole())
    horizon: int = option(
        1, "The days that each forecast is for. They do not overlap.", whole(1, 1000)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.min_window and (self.expanding or self.min_window > self.window):
            raise SettingError("min_window must be at most window, and not used with expanding.")
        # A refit within a period would serve no forecast.
        object.__setattr__(self, "refit_every", self.refit_every + -self.refit_every % self.horizon)

    @property
    def span(self) -> str:
        return "One-day" if self.horizon == 1 else f"{self.horizon:,}-day"

    @property
    def period(self) -> str:
        return "day" if self.horizon == 1 else f"{self.span} period"

    @property
    def shortest(self) -> int:
        return self.min_window or self.window

    def first_day(self, size: int) -> int:
        """The place of the first day forecast, in a series of this size."""
        return max(self.shortest, size - (self.days or size))

    def start(self, day: int) -> int:
        """Where the window that forecasts this day begins."""
        return 0 if self.expanding else max(day - self.window, 0)

    def __str__(self) -> str:
        past = f"the {self.window:,} days before it"
        if self.expanding:
            past = f"all the days before it ({self.window:,} or more)"
        elif self.shortest < self.window:
            past += f" (or as few as {self.shortest:,}, where history is short)"
        refits = "daily" if self.refit_every == 1 else f"every {self.refit_every:,} days"
        period = "day" if self.horizon == 1 else f"period of {self.horizon:,} days"
        return f"Each {period} is forecast from {past}, with the model refitted {refits}."


@dataclass(frozen=True)
class Columns(Options):
    """Of a file of another system's forecasts. What is not given is sought in its header."""

    pnl: str | None = option(None, "A file's column of P&L, positive for a gain.")
    var: tuple[str, ...] = option((), "Its column of one-day VaR. Several are compared.")
    es: str | None = option(None, "Its column of ES, which goes with the first VaR.")
    es_var: str | None = option(None, "Its column of VaR at the ES's level, if that differs.")
    pit: str | None = option(None, "Its column of the forecast chance of a P&L as low.")
    level: float | None = option(None, "Of its VaR. Default: from the header, or 0.99.")
    es_level: float | None = option(None, "Of its ES. Default: from the header, or the VaR's.")
    lag: int = option(0, "1 if its VaR is for the next row's P&L.", whole(0))
