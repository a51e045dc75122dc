"""Which of the three layouts a table has, and which column plays each part.

A column named in the options is taken as named; the others are looked for under their usual
names. Names that are often misleading are left out: `cens` is 1 for an event in some files and for
its absence in others, and a `maturity` is not when the loan ended.
"""

from dataclasses import dataclass

from volfit.credit.records import Records
from volfit.errors import InputError, SettingError
from volfit.options.credit import UNITS_A_YEAR, DefaultRateOptions

_FLAGS = "defaulted default default_flag is_default has_defaulted"
_TIMES = f"time {' '.join(UNITS_A_YEAR)}"
_USUAL_NAMES = {
    "duration": f"duration durations time_at_risk {_TIMES} "
    + " ".join(f"duration_{unit}" for unit in UNITS_A_YEAR),
    "defaulted": f"{_FLAGS} event status loan_status outcome",
    "entry": "entry entry_date entry_time entry_age entered date_entered acquired date_acquired "
    "acquired_date acquisition_date purchased purchase_date date_purchased observed_from "
    "observation_start observation_start_date first_observed",
    "start": "start start_date origination_date origination originated issue_date open_date opened",
    "end": "end end_date exit exit_date close_date closed closed_date termination_date",
    "default_date": "default_date date_of_default defaulted_on",
    "id": "id obligor obligor_id issuer issuer_id customer_id borrower borrower_id loan_id name "
    "entity company firm counterparty",
    "date": f"date rating_date action_date effective_date {_TIMES}",
    "rating": "rating grade state",
}


@dataclass(frozen=True)
class _Layout:
    description: str
    needs: tuple[tuple[str, ...], ...]  # one part from each
    extras: tuple[str, ...]  # optional parts
    settings: tuple[str, ...]

    @property
    def parts(self) -> list[str]:
        return [*(part for either in self.needs for part in either), *self.extras]


_LAYOUTS = {
    "loans": _Layout(
        "loan records",
        (("start",), ("end",), ("defaulted", "default_date")),
        ("entry", "id"),
        ("since", "as_of"),
    ),
    "durations": _Layout("durations", (("duration",), ("defaulted",)), ("entry",), ()),
    "history": _Layout(
        "a rating history",
        (("id",), ("date",), ("rating",)),
        ("defaulted",),
        ("since", "as_of", "withdrawn_labels", "allowed"),
    ),
}


def recognise(records: Records, options: DefaultRateOptions) -> tuple[str, dict[str, str]]:
    """The layout's name, and the column for each of its parts."""
    given = {part: getattr(options, part) for part in _USUAL_NAMES}
    named = {part: records.column(str(name)) for part, name in given.items() if name is not None}
    found = dict(named)
    for part, names in _USUAL_NAMES.items():
        column = records.find(*names.split())
        if part not in named and column and column not in named.values():
            found[part] = column
    possible = {name: kind for name, kind in _LAYOUTS.items() if set(named) <= set(kind.parts)}
    if not possible:
        raise SettingError(f"The columns {', '.join(named)} belong to different layouts.")
    for name, layout in possible.items():
        if all(any(part in found for part in either) for either in layout.needs):
            _refuse_unused(layout, options)
            columns = {part: found[part] for part in layout.parts if part in found}
            if name == "history" and "defaulted" not in named and not records.find(*_FLAGS.split()):
                columns.pop("defaulted", None)  # here an `event` or a `status` is an upgrade
            return name, columns
    wanted = "; ".join(
        f"for {layout.description}, "
        + " and ".join(" or ".join(e) for e in layout.needs if not set(e) & set(found))
        for layout in possible.values()
    )
    raise InputError(
        f"Cannot tell what the columns {', '.join(records.columns)} are. Name the missing ones "
        f"with the options of the same name: {wanted}."
    )


def _refuse_unused(layout: _Layout, options: DefaultRateOptions) -> None:
    for setting in _LAYOUTS["history"].settings:
        if getattr(options, setting) and setting not in layout.settings:
            raise SettingError(f"{setting} does not apply to {layout.description}.")
