"""Makes a public function's signature show every setting, and hint at one that is misspelt."""

from collections.abc import Callable
from functools import wraps
from inspect import Parameter, isfunction, signature
from typing import Any, TypeVar, Unpack, get_args, get_origin

from volfit.errors import SettingError, suggestion

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)


class UnknownSetting(SettingError, TypeError):
    """Python's own error for an unknown keyword is a TypeError."""


def public(function: Function) -> Function:
    """An editor spells out `**settings: Unpack[...]`. This does so for `help` and notebooks too.

    There, None stands for a setting's default.
    """
    declared = signature(function)
    parameters = list(declared.parameters.values())
    if parameters[-1].kind is Parameter.VAR_KEYWORD:
        if get_origin(parameters[-1].annotation) is not Unpack:
            return function  # it takes any name, and checks them itself
        (settings,) = get_args(parameters.pop().annotation)
        parameters += [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for name, kind in settings.__annotations__.items()
        ]
    names = {parameter.name for parameter in parameters} - {"self"}

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        for name in keywords.keys() - names:
            hint = suggestion(name, names) or f" It takes {', '.join(sorted(names)) or 'none'}."
            raise UnknownSetting(f"{function.__name__} has no setting {name!r}.{hint}")
        given = {k: v for k, v in keywords.items() if v is not None or k in declared.parameters}
        return function(*arguments, **given)

    checked.__signature__ = declared.replace(parameters=parameters)  # type: ignore[attr-defined]
    return checked  # type: ignore[return-value]


def public_methods(owner: Class) -> Class:
    for name, member in list(vars(owner).items()):
        if isfunction(member) and not name.startswith("_"):
            setattr(owner, name, public(member))
    return owner
