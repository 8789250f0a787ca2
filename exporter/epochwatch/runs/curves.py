"""A number over the steps done, in bounded space, with its extremes kept."""

import math
from array import array
from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby

from epochwatch.events.reading import Curve

_BUCKETS = 128
_NEW_POINTS = 64
_MAX_GAPS = 16


def _extremes(values: Sequence[float]) -> tuple[int, ...]:
    """Where the least and the greatest are, in order. What is not finite counts as greatest."""
    if not math.isfinite(sum(values)):
        values = [value if math.isfinite(value) else math.inf for value in values]
    low, high = values.index(min(values)), values.index(max(values))
    return (min(low, high), max(low, high)) if low != high else (0, 1)


class Trace:
    """Points are put in buckets of equal count, and each keeps its lowest and its highest."""

    def __init__(self) -> None:
        self._xs, self._ys = array("d"), array("d")  # Two points for each full bucket.
        self._width = 2
        self._open: tuple[list[float], list[float]] = ([], [])  # The next bucket's extremes.
        self._count = 0  # The points that have gone into it.
        self._new_xs, self._new_ys = array("d"), array("d")  # Sorting many at once costs less.
        self._last: tuple[float, float] | None = None
        self._gaps: tuple[float, ...] = ()

    def add(self, x: float, y: float) -> None:
        self._new_xs.append(x)
        self._new_ys.append(y)
        if len(self._new_ys) >= _NEW_POINTS:
            self._flush()

    def extend(self, xs: Sequence[float], base: int, ys: Sequence[float]) -> None:
        """`base` is added to each x."""
        self._flush()
        self._fill_buckets(xs, base, ys)

    def _flush(self) -> None:
        if self._new_ys:
            self._fill_buckets(self._new_xs, 0, self._new_ys)
            del self._new_xs[:], self._new_ys[:]

    def _fill_buckets(self, xs: Sequence[float], base: int, ys: Sequence[float]) -> None:
        at, self._last = 0, (xs[-1] + base, ys[-1])
        while at < len(ys):
            if self._width == 2 and not self._count and len(ys) - at > 1:  # Each keeps both.
                end = at + min(len(ys) - at, 2 * _BUCKETS - len(self._ys)) // 2 * 2
                self._close([x + base for x in xs[at:end]], ys[at:end])
            else:
                end = min(len(ys), at + self._width - self._count)
                kept = [at + n for n in _extremes(ys[at:end])] if end - at > 2 else range(at, end)
                open_xs, open_ys = self._open
                self._fill(
                    open_xs + [xs[n] + base for n in kept],
                    open_ys + [ys[n] for n in kept],
                    end - at,
                )
            at = end

    def _fill(self, xs: list[float], ys: list[float], added: int) -> None:
        if len(ys) > 2:
            first, second = _extremes(ys)
            xs, ys = [xs[first], xs[second]], [ys[first], ys[second]]
        self._open, self._count = (xs, ys), self._count + added
        if self._count == self._width:
            self._open, self._count = ([], []), 0
            self._close(xs, ys)

    def _close(self, xs: Sequence[float], ys: Sequence[float]) -> None:
        self._xs.extend(xs)
        self._ys.extend(ys)
        if len(self._ys) == 2 * _BUCKETS:
            pairs = range(0, 2 * _BUCKETS, 4)
            kept = [at + n for at in pairs for n in _extremes(self._ys[at : at + 4])]
            self._xs = array("d", map(self._xs.__getitem__, kept))
            self._ys = array("d", map(self._ys.__getitem__, kept))
            self._width *= 2

    def skip(self) -> None:
        self._flush()
        if self._last:
            self._gaps = (*self._gaps[1 - _MAX_GAPS :], self._last[0])

    def curve(self, name: str) -> Curve:
        self._flush()
        points = [*zip(self._xs, self._ys, strict=True), *zip(*self._open, strict=True)]
        distinct = (point for point, _ in groupby([*points, *filter(None, [self._last])]))
        pieces = groupby(distinct, lambda point: bisect_left(self._gaps, point[0]))
        return Curve(name, tuple(tuple(piece) for _, piece in pieces))
