"""When each line of a log was written."""

from collections.abc import Iterable
from typing import NamedTuple

from epochwatch.events.reading import Hints
from epochwatch.runs.digest import Digest

EARLIEST_DATE = 10 * 365 * 86400  # A clock below this counts elapsed time, or the time of day.
_ENOUGH_TIMES = 4


class Line(NamedTuple):
    time: float
    data: bytes


def dated_lines(chunks: Iterable[bytes], hints: Hints) -> list[Line]:
    """A line with no time of its own takes the one before it. ValueError says why none can."""
    digest = Digest(hints)
    lines: list[Line] = []
    undated: list[bytes] = []
    advances, progress_times = 0, set()
    for chunk in chunks:
        for data in chunk.splitlines(keepends=True):
            digest.feed(data)
            reading = digest.reading()
            if reading.problem:
                raise ValueError(reading.problem)
            undated.append(data)
            if reading.clock is None:
                continue
            if lines and lines[-1].time < EARLIEST_DATE <= reading.clock:
                # The reader has found dates, after following a bar's elapsed time until now.
                shift = reading.clock - lines[-1].time
                lines = [line._replace(time=line.time + shift) for line in lines]
            time = max(reading.clock, lines[-1].time) if lines else reading.clock
            lines.extend(Line(time, data) for data in undated)
            undated.clear()
            if reading.advances > advances:
                advances = reading.advances
                progress_times.add(time)
    reading = digest.reading("final")
    if not reading.advances:
        raise ValueError(reading.problem or "it shows no training progress")
    # A few dated warnings around undated steps would replay as one burst and a long silence.
    if len(progress_times) < min(max(advances, 2), _ENOUGH_TIMES):
        raise ValueError("it has no usable times: too few progress lines have a date or a time")
    return lines
