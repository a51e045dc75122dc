"""The templates, with everything that a page inlines."""

import re
import sys
from base64 import b64encode
from functools import cache
from hashlib import sha256
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import yaml
from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket, BytecodeCache
from markupsafe import Markup, escape

import volfit
from volfit.display import counted
from volfit.ingest.quality.remedies import parted
from volfit.kernels import cache as kept
from volfit.portfolios.positions import TOTAL
from volfit.report import commands, formats, readings
from volfit.risk.spec import as_percent
from volfit.shell import CONFIG, argument

_CONFIG = Markup(f"<var>{CONFIG}</var>")  # which no user's text can be, once escaped
_FILTERS = (
    formats.change,
    counted,
    formats.day,
    formats.fixed,
    as_percent,
    formats.measure,
    formats.number,
    formats.loss,
    formats.p_value,
    formats.parameter,
    formats.percent,
    formats.share,
    formats.signed,
)


def render(template: str, **context: Any) -> Markup:
    return Markup(environment().get_template(template).render(context))


def link_to(series: str) -> str:
    """The address of a series' view within its page."""
    return f"#series={quote(series, safe='')}"


def book_link(name: str) -> str:
    """That of a book's view, or a tag's."""
    return f"#book={quote(name or TOTAL, safe='')}"


def addressed(page: str, config: str) -> str:
    """With the config's path in each command."""
    return str(page).replace(_CONFIG, str(escape(argument(config))))


@cache
def environment() -> Environment:
    jinja = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        bytecode_cache=_Compiled(),
    )
    jinja.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    jinja.filters |= {function.__name__: function for function in (*_FILTERS, link_to, book_link)}
    jinja.filters |= {"yaml": _as_yaml, "worded": _worded}
    jinja.tests["daily"] = readings.is_daily
    licence = f"/* uPlot\n{_static('uplot/LICENSE')}*/\n"
    script = licence + _static("uplot/uPlot.iife.min.js", "table.js", "charts.js", "views.js")
    jinja.globals |= {
        "style": Markup(_static("uplot/uPlot.min.css", "report.css")),
        "script": Markup(script),
        # The page's policy lets this script run and no other.
        "script_hash": b64encode(sha256(script.encode()).digest()).decode(),
        "readings": readings,
        "commands": commands,
        "command": _command,
    }
    return jinja


class _Compiled(BytecodeCache):
    """Compiling the templates would take longer than a small run's report."""

    def load_bytecode(self, bucket: Bucket) -> None:
        if code := kept.load(self._key(bucket)):
            bucket.bytecode_from_string(code)

    def dump_bytecode(self, bucket: Bucket) -> None:
        kept.save(self._key(bucket), bucket.bytecode_to_string())

    def _key(self, bucket: Bucket) -> str:
        versions = sys.version, jinja2.__version__, volfit.__version__
        settings = Path(__file__).read_bytes()  # the code depends on those in this file too
        return kept.checksum(
            repr((bucket.key, bucket.checksum, versions)).encode() + settings
        ).hex()


def _static(*names: str) -> str:
    folder = files(__package__) / "static"
    return "\n".join(folder.joinpath(name).read_text("utf-8") for name in names)


def _command(name: str, *words: object) -> Markup:
    # A line must not break at the hyphen of a flag or a date.
    typed, whole = map(argument, words), Markup(' <span class="span">{}</span>')
    rest = Markup().join(whole.format(word) if len(word) < 16 else f" {word}" for word in typed)
    return Markup('<code class="command">volfit {} {}{}</code>').format(name, _CONFIG, rest)


def _worded(message: str) -> Markup:
    """A message as text, with the settings that it names set as code, and each remedy on a line."""
    remedy = Markup('<span class="remedy">{}: {}</span>')
    return Markup(" ").join(
        Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(part))))
        if isinstance(part, str)
        else remedy.format(part.when, _command("settle", *part.words))
        for part in parted(message)
    )


def _as_yaml(settings: dict[str, Any]) -> str:
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, default_flow_style=None)
