"""The command's entry point. It needs no library, so that it can tell of a broken one."""

import sys
import traceback


def main() -> None:
    try:
        from volfit.cli.main import main as command
    except Exception:  # Python's own code for this, 1, would tell a scheduler that the run finished
        traceback.print_exc()
        print("Error: volfit's installation is broken. Install it again.", file=sys.stderr)
        sys.exit(2)
    command()


if __name__ == "__main__":
    main()
