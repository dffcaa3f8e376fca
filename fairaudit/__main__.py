"""The process: runs the command and makes sure that a crash never looks like a verdict."""

import gc
import os
import signal
import sys
from contextlib import suppress

INTERNAL_ERROR = 3
INTERRUPTED = 130

# A cancelled job, a closed terminal and the quit key, where the system has them.
_STOP_SIGNALS = [stop for stop in signal.Signals if stop.name in ("SIGTERM", "SIGHUP", "SIGQUIT")]


def _stop(*_: object) -> None:
    """End as on Ctrl-C, so that drafts and temporary copies are removed."""
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # A shell repeats the signal, which would cut in.
    raise KeyboardInterrupt


def main() -> None:
    gc.set_threshold(100_000, 100)  # Start-up and large audits make many objects and no garbage.
    for number in _STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # As nohup sets it.
            signal.signal(number, _stop)
    try:
        from fairaudit.cli.app import run

        code = run(sys.argv[1:])
    except KeyboardInterrupt:
        code = INTERRUPTED
    except MemoryError:
        print("Error: out of memory. Use fewer rows or features.", file=sys.stderr)
        code = 2
    except Exception:
        import traceback

        traceback.print_exc()
        print("fairaudit hit an internal error. Please report it with the above.", file=sys.stderr)
        code = INTERNAL_ERROR
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    # Every file is closed by now, and tearing the interpreter down would add a tenth to a run.
    os._exit(code)


if __name__ == "__main__":
    main()
