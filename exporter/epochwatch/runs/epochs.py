"""A log's complete epochs, and which of them were short."""

from bisect import bisect_left
from collections.abc import Sequence
from statistics import fmean, median_high

import msgspec

from epochwatch.events import Value
from epochwatch.events.log import HINDSIGHT, SHORT, EpochClosed, Work
from epochwatch.events.reading import Epoch

_BASELINE = 15
_KEPT = 500  # Of older epochs only the short ones are kept, up to as many again.
_FEW_STEPS = 5


def _usual(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value]
    return median_high(known) if known else None


def _usual_steps(works: Sequence[Work]) -> float | None:
    """Steps carried from one epoch to the next cancel out in the mean, all but the first."""
    steps = [work.steps for work in works if work.steps]
    if steps and (carried := max(work.carried for work in works)):
        return max(fmean(steps) - carried / len(steps), 1)
    return _usual(steps)


def _judge(work: Work, others: Sequence[Work]) -> Epoch:
    usual = work.due_samples or _usual([other.samples for other in others])
    ratio = work.samples / usual if work.samples is not None and usual else None
    short = ratio is not None and ratio < SHORT
    if ratio is None or not (work.counted or work.due_samples):
        ratio, short = _judge_by_steps(work, others, ratio, short=short)
    steps = None if work.steps_are_samples else work.steps
    short |= work.out_of_data
    return Epoch(work.number, work.duration, work.samples, steps, work.loss, short, ratio)


def _judge_by_steps(
    work: Work, others: Sequence[Work], by_samples: float | None, *, short: bool
) -> tuple[float | None, bool]:
    """An estimate of the samples only decides where sparse logging leaves the steps in doubt."""
    usual = work.due_steps or _usual_steps(others)
    if work.steps is None or not usual or usual < _FEW_STEPS:
        return by_samples, short
    least, most = work.steps / usual, (work.steps + work.unlogged) / usual
    short = most < SHORT or (short and work.timed and least < 1 and not work.due_steps)
    agrees = by_samples is not None and least * SHORT <= by_samples <= most
    return by_samples if agrees else least, short


class EpochsView(Value, frozen=True):
    epochs: tuple[Epoch, ...] = ()
    short: Epoch | None = None  # The latest.
    usual_samples: float | None = None
    usual_steps: float | None = None


class ClosedEpochs(msgspec.Struct):
    """The latest few stay open to revision."""

    over: bool = False  # The latest is complete, and the next has not begun.
    _settled: tuple[Epoch, ...] = ()
    _short: Epoch | None = None
    _baseline: tuple[Work, ...] = ()  # The latest that were not short.
    _recent: tuple[tuple[int, Work], ...] = ()  # Each with its index.
    _first_index: int = 0  # Those before it are settled.
    _samples: float | None = None  # In those.
    _view: EpochsView | None = None

    def add(self, event: EpochClosed) -> None:
        recent, index = self._recent, event.index
        if event.latest or not recent or index >= recent[-1][0]:
            self.over = event.latest and event.work is not None
        if index < self._first_index or recent[-1:] == ((index, event.work),):
            return
        at = bisect_left(recent, (index,))
        after = at + (recent[at:] != () and recent[at][0] == index)
        revised = ((index, event.work),) if event.work else ()
        self._recent, self._view = (*recent[:at], *revised, *recent[after:]), None
        if len(self._recent) > HINDSIGHT + 1:
            self._settle(1)

    def begin_attempt(self) -> None:
        """A new attempt may use another batch size, so it is not measured against the last."""
        self._settle(len(self._recent) - self.over)
        self._baseline, self._view = (), None

    def _settle(self, count: int) -> None:
        works = [work for _, work in self._recent]
        for n, work in enumerate(works[:count]):
            epoch, self._baseline = _next(work, works[n + 1 :], self._baseline)
            self._settled += (epoch,)
            self._short = epoch if epoch.short else self._short
            self._first_index = self._recent[n][0] + 1
            if work.samples is not None:
                self._samples = (self._samples or 0) + work.samples
        self._recent = self._recent[max(count, 0) :]
        if len(self._settled) > 3 * _KEPT:
            old = [epoch for epoch in self._settled[:-_KEPT] if epoch.short]
            self._settled = (*old[-_KEPT:], *self._settled[-_KEPT:])

    @property
    def samples(self) -> float | None:
        """In the epochs that another has followed."""
        closed = self._recent[: len(self._recent) - self.over]
        known = [n for n in (self._samples, *(work.samples for _, work in closed)) if n is not None]
        return sum(known) if known else None

    def view(self) -> EpochsView:
        self._view = self._view or self._look()
        return self._view

    def _look(self) -> EpochsView:
        works, baseline, judged = [work for _, work in self._recent], self._baseline, []
        for n, work in enumerate(works):
            epoch, baseline = _next(work, works[n + 1 :], baseline)
            judged.append(epoch)
        last = works[-1] if works else Work(0)
        return EpochsView(
            (*self._settled, *judged),
            next((epoch for epoch in reversed(judged) if epoch.short), self._short),
            last.due_samples or _usual([work.samples for work in baseline]),
            last.due_steps or _usual_steps(baseline),
        )


def _next(
    work: Work, later: Sequence[Work], baseline: tuple[Work, ...]
) -> tuple[Epoch, tuple[Work, ...]]:
    if work.steps is None and work.samples is None:
        return _judge(work, ()), baseline
    epoch = _judge(work, baseline or later[:HINDSIGHT])
    return epoch, baseline if epoch.short else (*baseline[1 - _BASELINE :], work)
