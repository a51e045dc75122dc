"""A group of options, from the mapping that Python gives it as."""

from typing import Any

from volfit.errors import SettingError, suggestion
from volfit.options.declaring import options_of, shown


def given_as(group: Any, given: Any) -> Any:
    if isinstance(given, group):
        return given
    if not hasattr(given, "items"):
        raise SettingError(f"Give a mapping of {', '.join(options_of(group))}; got {shown(given)}.")
    for key in given.keys() - options_of(group).keys():
        raise SettingError(f"{key!r} is not a setting.{suggestion(key, options_of(group))}")
    return group(**given)
