"""Everything that the reader would otherwise infer."""

import codecs
from dataclasses import dataclass, replace
from typing import Any
from zoneinfo import ZoneInfo

from volfit.errors import SettingError, suggestion
from volfit.options.declaring import Options, one_of, option, options_of, true_or_false, whole

RETURN_KINDS = ("log_return", "simple_return")
CASH_RETURN = 0.005  # cash can earn up to this every day, and never lose
KINDS = ("price", *RETURN_KINDS, "level")
UNITS = ("decimal", "percent")
# These pick the series out of a table. The other options say how any table is written.
OF_SERIES = (
    *("columns", "kind", "units", "series_column", "date_column"),
    *("name", "realised", "contract_column"),
)
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def _separator(name: Any) -> str:
    return one_of((",", ";", "\t", "|", " ", ":", "~", "^"))(_SEPARATORS.get(str(name), name))


def _encoding(name: Any) -> str:
    try:
        b"a".decode(codecs.lookup(str(name)).name, "ignore")
    except (LookupError, ValueError):
        raise ValueError(f"{name!r} is unknown; try cp1250.") from None
    return str(name)


def _timezone(name: Any) -> str:
    try:
        return ZoneInfo(str(name)).key
    except (LookupError, ValueError, OSError):
        raise ValueError(f"must be a name such as Asia/Tokyo; got {name!r}.") from None


@dataclass(frozen=True)
class ReadOptions(Options):
    """How to read a source. Whatever is left out is inferred, or asked for if it is ambiguous.

    Parameters
    ----------
    columns : str or sequence of str
        The columns or series to read. Default: all.
    kind : {"price", "log_return", "simple_return", "level"}
    units : {"decimal", "percent"}
        Of returns.
    series_column, date_column : str
        The columns that name the series, in a long table, and that hold the dates.
    name : str
        What to call a source's single series.
    realised : str
        The column of ready-made daily variances that goes with the values.
    contract_column : str
        Names each price's futures contract. The gap from one to the next is no return.
    separator, decimal, dayfirst, date_format, timezone, missing, header_row, encoding, sheet
        How the table is written; docs/reference/data.md has each one.
    query : str
        SQL to run, when the source is a database URL.

    Examples
    --------
    >>> from volfit.ingest import ReadOptions
    >>> ReadOptions(columns="USD", separator="semicolon").separator
    ';'
    """

    # A column or a sheet may be called 2024, so names are made text.
    columns: tuple[str, ...] = option((), "A column or series to read.", str, flag="--column")
    kind: str | None = option(
        None, "price, log_return, simple_return, or level (yields, spreads).", one_of(KINDS)
    )
    units: str | None = option(None, "Of returns: decimal or percent.", one_of(UNITS))
    series_column: str | None = option(None, "In a long table, the column naming the series.", str)
    date_column: str | None = option(None, "The column of dates or day numbers.", str)
    name: str | None = option(None, "What to call a source's single series.", str)
    realised: str | None = option(None, "The column of each day's realised variance.", str)
    separator: str | None = option(None, "Between cells: ',', ';', '|', tab or space.", _separator)
    decimal: str | None = option(None, "The decimal mark: '.' or ','.", one_of((".", ",")))
    dayfirst: bool | None = option(
        None, "How to read 01/02/2024.", true_or_false, flag="--dayfirst/--monthfirst"
    )
    date_format: str | None = option(None, "Such as %d%m%Y.", str)
    timezone: str | None = option(None, "Whose dates UTC times stand for.", _timezone)
    missing: tuple[str, ...] = option((), "A further code for no value.", str)
    header_row: int | None = option(None, "The line of the column names; 0 for none.", whole(0))
    encoding: str | None = option(None, "Such as cp1251 or shift_jis.", _encoding)
    sheet: str | None = option(None, "The sheet of a workbook.", str)
    query: str | None = option(None, "SQL to run, when the source is a database URL.", str)
    contract_column: str | None = option(None, "The column of futures contracts.", str)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.units and self.kind == "price":
            raise SettingError("units is for returns, and would go unused with kind 'price'.")

    def updated(self, **options: Any) -> "ReadOptions":
        """These options with others on top; None leaves one as it is."""
        known = options_of(ReadOptions)
        for name in options.keys() - known:
            raise SettingError(f"{name!r} is not a reading option.{suggestion(name, known)}")
        return replace(self, **{key: value for key, value in options.items() if value is not None})


OF_TABLE = tuple(name for name in options_of(ReadOptions) if name not in OF_SERIES)
