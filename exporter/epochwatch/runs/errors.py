"""The error that stands in a log: the strongest since the last advance."""

import msgspec
from msgspec.structs import replace

from epochwatch.events.log import Error
from epochwatch.events.reading import Cause, Failure
from epochwatch.formats.knowledge.signatures import Strength

_ECHO_DELAY = 3  # The other ranks may log this many more steps before they miss their peer.


class StandingError(msgspec.Struct):
    failure: Failure | None = None
    only_threads: bool = False  # Every error since the last advance was a helper thread's.
    _cleared: Failure | None = None
    _cleared_at: int = 0

    def add(self, event: Error, advances: int) -> None:
        failure = event.failure
        echo = event.cleanup or failure.strength <= Strength.COLLECTIVE
        self.only_threads = event.in_thread and (self.only_threads or not self.failure)
        if (
            echo
            and failure.strength
            and not self.failure
            and advances <= self._cleared_at + _ECHO_DELAY
        ):
            self.failure = self._cleared
        if not self.failure:
            self.failure = failure
        elif _outranks(failure, self.failure) and not event.cleanup:
            self.failure = replace(failure, final=failure.final or self.failure.final)

    def note_advance(self, advances: int) -> None:
        """Training goes on, so the error was not fatal, unless a scheduler has spoken."""
        if self.failure and not self.failure.final:
            self._cleared, self._cleared_at, self.failure = self.failure, advances, None

    def drop(self) -> None:
        """It is an earlier attempt's."""
        self.failure = self._cleared = None


def _outranks(new: Failure, old: Failure) -> bool:
    # A rank that loses its peer raises an ordinary exception next, which says no more.
    if old.cause is Cause.COLLECTIVE and new.cause is Cause.EXCEPTION:
        return False
    return new.strength > old.strength
