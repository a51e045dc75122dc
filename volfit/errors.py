"""The errors that volfit raises. Each message names the cause and, where there is one, the cure."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class VolfitError(Exception):
    """Something the user can put right; the command line prints it without a traceback.

    Examples
    --------
    >>> issubclass(volfit.InputError, volfit.VolfitError)
    True
    """


class InputError(VolfitError, ValueError):
    """The data cannot be read, or cannot give a meaningful answer.

    Examples
    --------
    >>> volfit.fit([0.01] * 100)
    Traceback (most recent call last):
    volfit.errors.InputError: The series is constant: every value is 0.01.
    """


class SettingError(VolfitError, ValueError):
    """An argument, option or config value is unknown, out of range or would go unused.

    Examples
    --------
    >>> volfit.Model(ar=1)
    Traceback (most recent call last):
    volfit.errors.SettingError: ar is used only with mean 'arma', not 'constant'.
    """


def suggestion(word: object, choices: Iterable[str]) -> str:
    """' Did you mean ...?' for a near miss, else nothing."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    close = get_close_matches(str(word).lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[close[0]]!r}?" if close else ""


def listing(names: Sequence[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(repr(name[:60]) for name in names[:most]) + more


def first_few(sentences: Sequence[str], most: int = 5) -> str:
    more = f" And {len(sentences) - most:,} more." if len(sentences) > most else ""
    return " ".join(sentences[:most]) + more


def missing_extra(purpose: str, extra: str) -> InputError:
    return InputError(
        f'{purpose} needs the `{extra}` extra. In a clone of volfit, run: pip install ".[{extra}]"'
    )
