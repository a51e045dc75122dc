"""The kinds of value that a config holds, each refusing a wrong one in plain words."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    create_model,
    model_validator,
)

from volfit.options.declaring import Check, Option, options_of, share

_NO_NUL = r"^[^\x00]*$"


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_means_default(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        return {k: v for k, v in given.items() if v is not None or k not in cls.model_fields}

    def given(self, names: Iterable[str]) -> dict[str, Any]:
        """Those of the named settings that have a value."""
        values = {name: getattr(self, name, None) for name in names}
        return {name: value for name, value in values.items() if value is not None}


def passing(check: Check) -> AfterValidator:
    """Lets the owner of a setting refuse or tidy it."""
    return AfterValidator(lambda value: check(value))  # pydantic would inspect `check`'s signature


def _listed(value: object) -> object:
    return [value] if isinstance(value, str | dict) else value


OrOne = BeforeValidator(_listed)  # a list of one item may be written as the item
Text = Annotated[str, Field(min_length=1, max_length=100_000, pattern=_NO_NUL)]
Name = Annotated[Text, Field(max_length=200)]
Share = Annotated[float, BeforeValidator(share), Field(gt=0)]


def annotation_of(option: Option) -> Any:
    """The type that holds an option in YAML, where every value starts as text."""
    kind = (
        Annotated[str, Field(max_length=100_000, pattern=_NO_NUL)]
        if option.kind is str
        else option.kind
    )
    item: Any = Annotated[kind, BeforeValidator(option.read), passing(option.check)]
    if option.shape is dict:
        return dict[Annotated[Any, passing(option.key)], item]
    return Annotated[tuple[item, ...], OrOne] if option.shape else item


def section_of(
    group: type, names: Iterable[str] | Mapping[str, str] = (), recorded: bool = False
) -> Any:
    """A section with a group's options as its keys; or with these, under the keys they map to.

    An option that is left out is None, unless its default is to be `recorded` with each run.
    """
    options = options_of(group)
    keys = names if isinstance(names, Mapping) else {name: name for name in names or options}
    declared: dict[str, Any] = {
        key: (annotation_of(options[name]) | None, options[name].default if recorded else None)
        for name, key in keys.items()
    }
    return create_model(group.__name__, __base__=Section, **declared)


def whole_section_of(group: type, recorded: bool = False) -> Any:
    """One with all of a group's options, which the group also checks against each other."""
    keys: Any = section_of(group, recorded=recorded)

    class WholeSection(keys):
        def options(self) -> Any:
            return group(**self.given(options_of(group)))

        @model_validator(mode="after")
        def _usable(self) -> Self:
            self.options()
            return self

    return WholeSection
