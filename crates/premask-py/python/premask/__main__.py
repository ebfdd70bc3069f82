"""The `premask` command."""

import signal
import sys

from premask._premask import run_command


def main() -> None:
    # Python's own handler would hold Ctrl-C back until the command returns.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(run_command(sys.argv))


if __name__ == "__main__":
    main()
