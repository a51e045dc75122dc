import subprocess
import sys

import pytest

LOOKING_FOR_AN_EXTRA = """
with processes.without_extras():
    print(find_spec("matplotlib") is not None)
print(find_spec("matplotlib") is not None)
"""


A_THREAD = "; import threading as t; t.Thread(target=t.Event().wait, daemon=True).start()"


@pytest.mark.parametrize(
    ("start", "is_seen"),
    [("processes.tune()", "False"), ("", "True"), ("processes.tune()" + A_THREAD, "True")],
)
def test_extras_are_hidden_only_in_volfits_own_processes_and_only_meanwhile(start, is_seen):
    script = f"from importlib.util import find_spec\nfrom volfit import processes\n{start}"
    printed = subprocess.check_output([sys.executable, "-c", script + LOOKING_FOR_AN_EXTRA])
    assert printed.decode().split() == [is_seen, "True"]
