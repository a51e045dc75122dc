"""Commands for users to copy. Names come from their files, so each is quoted."""

import re
import shlex
import sys

CONFIG = "CONFIG"  # stands for the config's path in what is stored, as a config may move


def argument(value: object) -> str:
    """As it is typed in a command. cmd.exe would keep a POSIX shell's single quotes."""
    if sys.platform != "win32":
        return shlex.quote(str(value))
    return f'"{value}"' if re.search(r"[^\w.:/\\=-]", str(value)) else str(value)


def command_line(name: str, config: object, *words: object) -> str:
    return " ".join(["volfit", name, *map(argument, (config, *words))])
