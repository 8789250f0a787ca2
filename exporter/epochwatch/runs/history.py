"""A run's throughput over time, in constant space."""

from msgspec.structs import replace

from epochwatch.events.reading import Reading
from epochwatch.events.snapshot import Point
from epochwatch.runs.pace import Pace

_POINTS = 64


class History:
    def __init__(self) -> None:
        self.points: tuple[Point, ...] = ()
        self._spacing = 1.0

    def add(self, reading: Reading, pace: Pace, at: float) -> None:
        if self.points and at < self.points[-1].at + self._spacing:
            return
        if len(self.points) == _POINTS:
            self.points = self.points[::2]
            self._spacing = max(self._spacing, (at - self.points[0].at) / len(self.points))
        reading = pace.fill(reading)
        rate = reading.samples_per_second or reading.tokens_per_second or reading.steps_per_second
        self.points += (Point(at, rate),)

    def shift(self, seconds: float) -> None:
        self.points = tuple(replace(point, at=point.at + seconds) for point in self.points)
