import subprocess
import sys

import pytest

LOOKING_FOR_AN_EXTRA = """
with processes.without_extras():
    print(find_spec("matplotlib") is not None)
print(find_spec("matplotlib") is not None)
"""


@pytest.mark.parametrize(("start", "is_seen"), [("processes.tune()", "False"), ("", "True")])
def test_extras_are_hidden_only_in_volfits_own_processes_and_only_meanwhile(start, is_seen):
    script = f"from importlib.util import find_spec\nfrom volfit import processes\n{start}"
    printed = subprocess.check_output([sys.executable, "-c", script + LOOKING_FOR_AN_EXTRA])
    assert printed.decode().split() == [is_seen, "True"]
