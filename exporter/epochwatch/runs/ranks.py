"""Each rank's position and pace."""

from epochwatch.events.reading import Rank

MAX_RANKS = 256
_WINDOW = 8.0


class Ranks:
    def __init__(self) -> None:
        self.latest: dict[str, Rank] = {}
        self._marks: dict[str, tuple[float, int]] = {}  # A time, and the step at it.

    def copy(self) -> "Ranks":
        twin = Ranks()
        twin.latest, twin._marks = dict(self.latest), dict(self._marks)
        return twin

    def add(self, name: str, epoch: float | None, step: int | None, time: float | None) -> None:
        if not (before := self.latest.get(name)):
            if len(self.latest) >= MAX_RANKS:
                return
            before = Rank(name)
        pace = before.steps_per_second
        if step is not None and time is not None:
            since, first = self._marks.setdefault(name, (time, step))
            if step > first and time >= since + _WINDOW:
                pace = (step - first) / (time - since)
            if step < first or time >= since + _WINDOW:
                self._marks[name] = (time, step)
        epoch = before.epoch if epoch is None else epoch
        self.latest[name] = Rank(name, epoch, before.step if step is None else step, pace)
