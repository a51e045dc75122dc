"""The choices for an option that installed packages may add to, through entry points."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, TypeVar

from volfit.errors import SettingError

Entry = TypeVar("Entry")


class Registry(dict[str, Entry]):
    """Packages are searched only for a name that is not here, so the built-in ones cost nothing.

    Each process searches for itself, which is how a worker comes to know the name too. `accept`
    turns what an entry point gives into an entry, or raises.
    """

    def __init__(
        self, group: str, accept: Callable[[Any], Entry], built_in: Mapping[str, Entry]
    ) -> None:
        super().__init__(built_in)
        self.group, self._accept = group, accept

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or self._found(name)

    def __missing__(self, name: str) -> Entry:
        if not self._found(name):
            raise KeyError(name)
        return self[name]

    def _found(self, name: object) -> bool:
        from importlib.metadata import entry_points

        points = entry_points(group=self.group)
        if isinstance(name, str) and name in points.names:
            self._load(name, points)
            return True
        for other in sorted(points.names - set(self)):  # so that the refusal can suggest them
            with suppress(SettingError):
                self._load(other, points)
        return False

    def _load(self, name: str, points: Any) -> None:
        targets = {point.value: point for point in points.select(name=name)}
        if len(targets) > 1:
            raise SettingError(
                f"Several installed packages offer {name!r} in {self.group}: "
                f"{', '.join(sorted(targets))}. Uninstall all but one."
            )
        ((target, point),) = targets.items()
        try:
            self[name] = self._accept(point.load())
        except Exception as error:  # a package's import can raise anything
            raise SettingError(
                f"{name!r} is installed as {target}, which cannot be used "
                f"({type(error).__name__}: {error}). Mend or reinstall that package."
            ) from error
