"""The `slopewise` command."""

import signal
import sys

from slopewise import _native


def main() -> int:
    # The command handles Ctrl-C itself; Python's handler would add a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["slopewise", *sys.argv[1:]], [sys.executable, "-m", "slopewise"])


if __name__ == "__main__":
    sys.exit(main())
