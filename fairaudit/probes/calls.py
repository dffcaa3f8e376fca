"""Makes the calls: side by side, within a rate, and again where one fails."""

import threading
from collections.abc import Callable, Mapping
from itertools import islice
from time import monotonic

from fairaudit.errors import InputError
from fairaudit.probes.design import Probe
from fairaudit.probes.journal import Journal
from fairaudit.probes.models import BlackBox, BusyError, CallError

_TRIES = 3
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60.0  # Seconds.
_PATIENCE = 600.0  # Seconds without a reply, after which a rate limit is taken to be a quota.
# The order is shuffled, so this many failures in a row are about the model and not about names.
_FAILURES_IN_A_ROW = 12


class Calls:
    """A call that keeps failing is left without a reply, and the others go on."""

    def __init__(
        self, box: BlackBox, journal: Journal, rate: float | None, progress: Callable[[int], None]
    ) -> None:
        """`rate` is in calls a minute. `progress` is told how many are done."""
        self._box, self._journal, self._progress = box, journal, progress
        self._spacing = 60 / rate if rate else 0.0
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._next_call = self._paused_until = self._last_reply = monotonic()
        self._done = self._in_a_row = 0
        self._errors: list[BaseException] = []
        self.failures: list[str] = []

    def make(self, probes: Mapping[str, Probe]) -> None:
        """Ask for the reply to each, and give it to the journal under its key."""
        queue = iter(probes.items())

        def work() -> None:
            try:
                while not self._stopped.is_set():
                    with self._lock:
                        batch = dict(islice(queue, self._box.batch))
                    if not batch:
                        return
                    self._call(batch)
            except BaseException as error:
                self._errors.append(error)
                self._stopped.set()

        # This thread works too, since a function may not be safe in any other.
        helpers = [threading.Thread(target=work, daemon=True) for _ in range(self._box.workers - 1)]
        try:
            for helper in helpers:
                helper.start()
            work()
            if not any(isinstance(error, KeyboardInterrupt) for error in self._errors):
                for helper in helpers:  # Their calls are paid for, so their replies are kept.
                    helper.join()
        finally:
            self._stopped.set()
        if self._errors:
            raise self._errors[0]

    def _call(self, batch: Mapping[str, Probe]) -> None:
        texts, tries = [probe.text for probe in batch.values()], 0
        while self._wait_for_turn(len(texts)):
            try:
                replies = self._box.ask(texts)
            except BusyError as error:
                self._pause(error)
            except CallError as error:
                if (tries := tries + 1) == _TRIES:
                    return self._give_up(error)
                self._stopped.wait(_FIRST_PAUSE * tries)
            else:
                with self._lock:
                    self._journal.add(dict(zip(batch, replies, strict=True)))
                    self._last_reply, self._in_a_row = monotonic(), 0
                    self._done += len(batch)
                    return self._progress(self._done)
        return None

    def _wait_for_turn(self, calls: int) -> bool:
        """False if the run has stopped meanwhile."""
        with self._lock:
            turn = max(self._next_call, self._paused_until, monotonic())
            self._next_call = turn + calls * self._spacing
        while (seconds := max(turn, self._paused_until) - monotonic()) > 0:
            if self._stopped.wait(seconds):
                break
        return not self._stopped.is_set()

    def _pause(self, error: BusyError) -> None:
        """Every worker waits as long as the server says, or else as long as it has so far."""
        waited = monotonic() - self._last_reply
        seconds = max(error.seconds or min(max(waited, _FIRST_PAUSE), _LONGEST_PAUSE), 0)
        if not waited + seconds <= _PATIENCE:
            raise InputError(f"{self._box.name} takes no more calls for now ({error}).")
        self._paused_until = max(self._paused_until, monotonic() + seconds)

    def _give_up(self, error: CallError) -> None:
        with self._lock:
            self.failures.append(str(error))
            self._in_a_row += 1
            if self._in_a_row >= _FAILURES_IN_A_ROW:
                raise InputError(
                    f"{self._in_a_row} calls in a row to {self._box.name} failed ({error}). Check "
                    "the model, and the flags that name it."
                )
