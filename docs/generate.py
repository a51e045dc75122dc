"""Writes the reference pages that the source determines: `python docs/generate.py`."""

import inspect
from collections.abc import Iterator
from pathlib import Path

from typer.main import get_command

from volfit.cli.main import app
from volfit.options import (
    backtest,
    credit,
    curves,
    limits,
    model,
    multivariate,
    reading,
    risk,
    rules,
    stress,
)
from volfit.options.declaring import options_of

FOLDER = Path(__file__).parent / "reference"
_NOTICE = "<!-- Written by docs/generate.py. -->"
_GROUPS = {
    "Models": (model.ModelOptions, "models.md"),
    "Fits": (model.FitOptions, "inference.md"),
    "VaR and ES": (risk.RiskOptions, "risk.md"),
    "Backtests": (backtest.Design, "risk.md#backtests"),
    "Reading": (reading.ReadOptions, "data.md#reading-options"),
    "Rules": (rules.Rules, "data.md#rules"),
    "Correlations": (multivariate.CovarianceOptions, "correlations.md"),
    "Curves": (curves.CurveOptions, "instruments.md#curves"),
    "Limits": (limits.LimitOptions, "portfolios.md#limits"),
    "Stress tests": (stress.StressOptions, "portfolios.md#stress-tests"),
    "Margin": (stress.MarginOptions, "portfolios.md#margin"),
    "Default rates": (credit.DefaultRateOptions, "default-rates.md"),
}


def _row(*cells: str) -> str:
    return "| " + " | ".join(c.replace("|", r"\|").replace("<", "&lt;") for c in cells) + " |"


def _default(value: object) -> str:
    if value in (None, (), {}):
        return ""
    return f"`{list(value) if isinstance(value, tuple) else str(value).lower()}`"


def settings() -> Iterator[str]:
    yield "# Settings\n"
    yield "A setting has one name in Python and in a [config](config.md). On the"
    yield "[command line](commands.md), hyphens stand for its underscores."
    for title, (group, page) in _GROUPS.items():
        yield f"\n## {title}\n\nThese are [explained here]({page}).\n"
        yield "| Setting | Default | Meaning |\n| --- | --- | --- |"
        for option in options_of(group).values():
            yield _row(f"`{option.name}`", _default(option.default), option.help)


def commands() -> Iterator[str]:
    yield "# Commands\n"
    yield "Exit code 0 means that nothing needs action, 1 that something does, and 2 that nothing"
    yield "could be done. `volfit COMMAND --help` also spells out each group of"
    yield "[settings](settings.md)."
    for name, command in get_command(app).commands.items():
        text = inspect.cleandoc(command.help).replace("<", "&lt;")
        yield f"\n## volfit {name}\n\n{text}\n\n| Takes | Meaning |\n| --- | --- |"
        groups: dict[str, list[str]] = {}
        for each in command.params:
            flag = each.opts[0] if each.param_type_name == "option" else each.name.upper()
            if section := getattr(each, "rich_help_panel", None):
                groups.setdefault(section, []).append(f"`{flag}`")
            elif not each.hidden:
                yield _row(f"`{flag}`", each.help or "")
        yield from (_row(", ".join(flags), section) for section, flags in groups.items())


def pages() -> dict[Path, str]:
    return {
        FOLDER / f"{lines.__name__}.md": "\n".join([_NOTICE, *lines(), ""])
        for lines in (settings, commands)
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
