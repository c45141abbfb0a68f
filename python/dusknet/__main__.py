"""The `dusknet` command, which hands over to the program that the package carries."""

import os
import signal
import sys

from ._files import PROGRAM


def main() -> None:
    # Python ignores this signal, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execv(PROGRAM, ["dusknet", *sys.argv[1:]])


if __name__ == "__main__":
    main()
