"""A run's seconds in each phase, over all its logs and attempts."""

from epochwatch.events.reading import DOWN


class PhaseTimes:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._log: object = None
        self._outage = 0.0

    def note_outage(self, seconds: float) -> None:
        """The time between two attempts. A log that both wrote to may count it too."""
        self._outage += max(seconds, 0)

    def add(self, log: object, seconds: dict[str, float]) -> None:
        """What the leading log has booked since it was last asked."""
        if not seconds:
            return
        unseen, self._outage = max(self._outage - seconds.get(DOWN, 0), 0), 0
        misbooked = unseen if log is self._log else 0
        self._log = log
        for phase, amount in (*seconds.items(), (DOWN, unseen)):
            moved = 0 if phase == DOWN else min(amount, misbooked)
            misbooked -= moved
            self.seconds[phase] = self.seconds.get(phase, 0) + amount - moved
