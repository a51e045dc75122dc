import re

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from volfit.cli.main import app


def help_of(*command):
    return CliRunner().invoke(app, [*command, "-h"], catch_exceptions=False).stdout


def test_the_list_of_commands_cuts_no_sentence_short():
    listed = " ".join(help_of().partition("Commands:")[2].split())
    assert "..." not in listed and "and give its risk as a run would." in listed


@pytest.mark.parametrize("command", get_command(app).commands)
def test_every_flag_is_shown_without_a_python_type(command):
    text = help_of(command)
    flags = [flag for own in get_command(app).commands[command].params for flag in own.opts]
    assert all(flag in text for flag in flags if flag.startswith("--"))
    assert not re.search(r"<(str|int|list|path)", text)


def test_the_many_options_of_fit_come_in_sections():
    sections = dict(part.split(":", 1) for part in help_of("fit").split("\n\n")[3:])
    assert "--vol" in sections["The model"] and "--es-level" in sections["VaR and ES"]
    assert "--json" in sections["Options"] and "--sheet" in sections["Reading the file"]
