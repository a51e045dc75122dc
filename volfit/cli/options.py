"""Flags made from the declared options, for every command that takes them."""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from volfit.errors import SettingError
from volfit.options.declaring import Option, options_of, require

Command = Callable[..., None]
Given = dict[str, Any]  # the options that were typed, by name
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
By = Annotated[str | None, typer.Option(metavar="NAME", help="Who. Default: your login name.")]
# Left to volfit to open, which gives the better message.
ConfigPath = Annotated[Path, typer.Argument(help="The YAML config.", readable=False)]

_SECTIONS = {  # of --help, by the parameter that a group's options go to
    "model": "The model",
    "fitting": "The model",
    "risk": "VaR and ES",
    "series": "Regressors and position",
    "rules": "Data checks",
    "columns": "A file of VaR and P&L",
    "reading": "Reading the file",
}
_METAVARS = {int: "N", float: "NUMBER"}


def with_options(
    parameter: str, group: type, names: Iterable[str] = (), repeated: Iterable[str] = ()
) -> Callable[[Command], Command]:
    """Replace a command's parameter by a flag for each option of the group, or for those named.

    The command gets those that were typed. One that may be `repeated` comes as a list.
    """
    options = [options_of(group)[name] for name in names or options_of(group)]
    section = _SECTIONS.get(parameter)
    added = [
        inspect.Parameter(
            f"{parameter}_{option.name}",  # so that the command may have a parameter of that name
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=_annotation(option, bool(option.shape) or option.name in repeated, section),
        )
        for option in options
    ]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            typed = [(o, arguments.pop(f"{parameter}_{o.name}", None)) for o in options]
            given = {o.name: _value(o, text) for o, text in typed if text is not None}
            command(**{parameter: given}, **arguments)

        own = inspect.signature(command).parameters.values()
        kept = [each for each in own if each.name != parameter and each.kind != each.VAR_KEYWORD]
        parameters = kept + added
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def is_config(source: str) -> bool:
    return source.lower().endswith((".yaml", ".yml"))


def flag_of(option: Option) -> str:
    return option.flag or f"--{option.name.replace('_', '-')}"


def _annotation(option: Option, is_repeated: bool, section: str | None) -> Any:
    has_default = option.default and not option.shape and "Default:" not in option.help
    help = f"{option.help} Default: {option.default}." if has_default else option.help
    help += " May be repeated." if is_repeated else ""
    kind = bool if option.kind is bool else list[str] if is_repeated else str
    metavar = (
        f"KEY{option.between}VALUE" if option.shape is dict else _METAVARS.get(option.kind, "TEXT")
    )
    flag = typer.Option(
        flag_of(option),
        help=help,
        metavar=None if kind is bool else metavar,
        show_default=False,
        rich_help_panel=section,
    )
    return Annotated[kind | None, flag]


def _value(option: Option, typed: Any) -> Any:
    def item(text: Any) -> Any:
        try:
            text = option.read(text)
            value = option.kind(text) if option.kind in _METAVARS else text
        except ValueError:
            wanted = "a whole number" if option.kind is int else "a number"
            raise SettingError(f"{flag_of(option)} needs {wanted}; got {text!r}.") from None
        return require(flag_of(option), value, option.check)

    if option.shape is dict:
        pairs = [text.partition(option.between) for text in typed]
        if not all(between for _, between, _ in pairs):
            raise SettingError(f"{flag_of(option)} takes KEY{option.between}VALUE. {option.help}")
        found: Given = {}
        for key, _, text in pairs:  # lists under one key add up
            earlier = found.get(key := key.strip())
            found[key] = earlier + item(text) if isinstance(earlier, tuple) else item(text)
        return found
    return [item(text) for text in typed] if isinstance(typed, list) else item(typed)
