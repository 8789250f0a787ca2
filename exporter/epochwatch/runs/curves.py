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


def _extremes(values: Sequence[float], width: int) -> list[int]:
    """Where the least and the greatest of each `width` values are, in order.

    What is not finite counts as greatest.
    """
    if width <= 2:
        return list(range(len(values)))
    if not math.isfinite(sum(values)):
        values = [value if math.isfinite(value) else math.inf for value in values]
    found: list[int] = []
    for at in range(0, len(values), width):
        bucket = values[at : at + width]
        low, high = at + bucket.index(min(bucket)), at + bucket.index(max(bucket))
        if low == high:  # All are equal.
            high += 1
        found += (low, high) if low < high else (high, low)
    return found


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
            self._fill_buckets(self._new_xs.tolist(), 0, self._new_ys.tolist())
            del self._new_xs[:], self._new_ys[:]

    def _fill_buckets(self, xs: Sequence[float], base: int, ys: Sequence[float]) -> None:
        at, self._last = 0, (xs[-1] + base, ys[-1])
        while left := len(ys) - at:
            room = _BUCKETS - len(self._ys) // 2
            whole = 0 if self._count else min(left // self._width, room)
            taken = whole * self._width or min(left, self._width - self._count)
            kept = _extremes(ys[at : at + taken], min(taken, self._width))
            kept_xs, kept_ys = [xs[at + n] + base for n in kept], [ys[at + n] for n in kept]
            if whole:
                self._close(kept_xs, kept_ys)
            else:
                self._fill(self._open[0] + kept_xs, self._open[1] + kept_ys, taken)
            at += taken

    def _fill(self, xs: list[float], ys: list[float], added: int) -> None:
        kept = _extremes(ys, len(ys))
        xs, ys = [xs[n] for n in kept], [ys[n] for n in kept]
        self._open, self._count = (xs, ys), self._count + added
        if self._count == self._width:
            self._open, self._count = ([], []), 0
            self._close(xs, ys)

    def _close(self, xs: Sequence[float], ys: Sequence[float]) -> None:
        self._xs.extend(xs)
        self._ys.extend(ys)
        if len(self._ys) == 2 * _BUCKETS:
            kept = _extremes(self._ys.tolist(), 4)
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
