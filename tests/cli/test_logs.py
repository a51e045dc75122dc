import io
import logging
import subprocess
import sys

from tests.conftest import ROOT
from volfit import processes
from volfit.cli import logs


class Screen(io.StringIO):
    def isatty(self):
        return True


def shown(stream, monkeypatch, terminal="xterm"):
    monkeypatch.setenv("TERM", terminal)
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    monkeypatch.setattr(logging.getLogger("volfit"), "level", logging.INFO)
    monkeypatch.setattr(processes, "_SECONDS_BETWEEN_REPORTS", -1)
    logs.start()
    progress = processes.Progress("Fitted", 2000)
    for _ in range(2):
        progress.advance(1000)
    return stream.getvalue()


def test_a_log_gets_plain_lines(monkeypatch):
    lines = shown(io.StringIO(), monkeypatch).splitlines()
    assert lines == ["Fitted 1,000 of 2,000 series.", "Fitted 2,000 of 2,000 series."]


def test_so_does_a_terminal_that_cannot_redraw(monkeypatch):
    assert shown(Screen(), monkeypatch, "dumb") == shown(io.StringIO(), monkeypatch)


def test_a_terminal_gets_a_bar_that_goes_at_the_end(monkeypatch):
    text = shown(Screen(), monkeypatch)
    assert "50%" in text
    assert text.endswith("\x1b[2KFitted 2,000 of 2,000 series.\n")


def test_nothing_is_said_of_a_plain_file_and_a_semicolon_is_mentioned(tmp_path):
    def said(path):
        command = [sys.executable, "-m", "volfit", "fit", path, "--kind=price", "--column=USD"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stderr

    plain = ROOT / "data" / "ecb_rates.csv"
    (other := tmp_path / "other.csv").write_text(plain.read_text().replace(",", ";"))
    assert [line for line in said(plain).splitlines() if "Compiling" not in line] == []
    assert "separated by semicolons" in said(other)
