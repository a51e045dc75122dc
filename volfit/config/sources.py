"""The sections that say where data comes from, how to read it and what is decided about it."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from volfit.config.fields import Name, Section, Text, passing, section_of, whole_section_of
from volfit.config.model import OwnModel
from volfit.ingest.reading.secrets import require_no_password
from volfit.options.credit import DefaultRateOptions
from volfit.options.declaring import one_of, options_of
from volfit.options.reading import OF_SERIES, OF_TABLE, ReadOptions
from volfit.options.rules import ONE_SERIES, Rules
from volfit.portfolios.currencies import currency_code

_SQLITE = "sqlite:///"
_TableKeys: Any = section_of(ReadOptions, OF_TABLE)
_SeriesKeys: Any = section_of(ReadOptions, OF_SERIES)
_SharedRuleKeys: Any = section_of(Rules, [n for n in options_of(Rules) if n not in ONE_SERIES])
_CreditKeys: Any = whole_section_of(DefaultRateOptions)
_OwnRuleKeys: Any = section_of(Rules, ONE_SERIES)


def _without_password(location: str) -> str:
    require_no_password(location)
    return location


Location = Annotated[Text, Field(max_length=2000), passing(_without_password)]
Currency = Annotated[Name, passing(currency_code)]


class TableSource(_TableKeys):
    """A file or a query, with what the reader would otherwise infer of its format."""

    path: Location | None = None
    url: Location | None = None

    @model_validator(mode="after")
    def _one_location(self) -> Self:
        if (self.path is None) == (self.url is None) or (self.url is None) != (self.query is None):
            raise ValueError("give either a path, or a url with its query.")
        self.read_options()
        return self

    @property
    def label(self) -> str:
        return self.path or str(self.url)

    def location(self, folder: Path) -> str:
        """The path or URL, with a relative one taken from the config's folder."""
        if self.url is None:
            return str(within(folder, self.label))
        if self.url.startswith(_SQLITE) and "${" not in self.url:
            return f"{_SQLITE}{within(folder, self.url.removeprefix(_SQLITE))}"
        return self.url

    def read_options(self) -> ReadOptions:
        return ReadOptions(**self.given(OF_TABLE))


EventSource = Annotated[
    TableSource, BeforeValidator(lambda given: {"path": given} if isinstance(given, str) else given)
]


class SeriesSource(TableSource, _SeriesKeys):
    def read_options(self) -> ReadOptions:
        return ReadOptions(**self.given(options_of(ReadOptions)))


class CheckRules(_SharedRuleKeys):
    def rules(self) -> dict[str, Any]:
        """The keywords of volfit.ingest.Rules that are set, as JSON holds them."""
        return self.model_dump(mode="json", include=set(options_of(Rules)), exclude_none=True)


class Quoting(Section):
    currency: Currency | None = None
    invert: bool | None = None  # it is quoted the other way round


class DataSource(Quoting, CheckRules, SeriesSource):
    """An entry of `data`: series to fit, with the rules that they share."""

    prefix: Name | None = None
    model: OwnModel | None = None


class SeriesRules(Quoting, CheckRules, _OwnRuleKeys):
    """An entry of `series`: rules for one of them, over those of its source."""

    ignore: bool | None = None  # leaves it out of the run
    model: OwnModel | None = None
    # For a price that may be negative.
    kind: Annotated[str, passing(one_of(("level",)))] | None = None


class DefaultRateJob(TableSource, _CreditKeys):
    name: Name


def within(folder: Path, path: str) -> Path:
    return Path.home() / path[2:] if path.startswith(("~/", "~\\")) else folder / path
