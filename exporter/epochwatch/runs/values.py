"""The fold over one log's events."""

import math
from collections.abc import Callable, Sequence
from copy import copy
from itertools import compress
from operator import lt
from typing import Any

from msgspec.structs import replace

from epochwatch.events import log
from epochwatch.events.log import Event, Motion, Plan, Position, When
from epochwatch.events.reading import Curve
from epochwatch.runs.cadence import Cadence
from epochwatch.runs.curves import Trace
from epochwatch.runs.epochs import ClosedEpochs
from epochwatch.runs.errors import StandingError
from epochwatch.runs.ranks import MAX_RANKS, Ranks
from epochwatch.runs.scalars import Scalars
from epochwatch.runs.timeline import Timeline

SAVED_PATHS = 8


class LogValues:
    def __init__(self, wanted_scalars: tuple[str, ...] = (), rank: str | None = None) -> None:
        self._rank = rank
        self.position, self.plan = Position(), Plan()
        self.advances = self.restarts = self.saves = self.save_errors = 0
        self.gauges: dict[str, float] = {}  # The latest value of each role.
        self.not_finite: dict[str | None, int] = {}  # By rank: the advances when its loss last was.
        self.scalars, self.ranks = Scalars(wanted_scalars), Ranks()
        self.epochs, self.error = ClosedEpochs(), StandingError()
        self.cadence, self.timeline = Cadence(), Timeline()
        self.saved_paths: tuple[str, ...] = ()
        self.ended = False
        self.exit_status: int | None = None
        self._loss: Trace | None = Trace()
        self.arrived: float | None = None

    def provisional(self) -> "LogValues":
        """A copy to fold provisional events into. It keeps no curves."""
        twin = copy(self)
        twin.gauges, twin.not_finite = dict(self.gauges), dict(self.not_finite)
        twin.scalars, twin.ranks = self.scalars.without_curves(), self.ranks.copy()
        twin.epochs, twin.error, twin.cadence = (
            copy(self.epochs),
            copy(self.error),
            copy(self.cadence),
        )
        twin.timeline, twin._loss = self.timeline.copy(), None
        return twin

    def date_by(self, arrived: float | None) -> None:
        """Dates the next events by when they arrived, or with None by the log's own clock."""
        if (arrived is None) != (self.arrived is None):
            self.timeline.set_clock(arrived)
        self.arrived = arrived

    def add(self, event: Event) -> None:
        _HANDLERS[type(event)](self, event)

    def curves(self) -> list[Curve]:
        curves = [*([self._loss.curve("loss")] if self._loss else []), *self.scalars.curves()]
        return [curve for curve in curves if curve.pieces]

    def _time(self, event: Event) -> float | None:
        return event.origin.time if self.arrived is None else self.arrived

    def _progress(self, event: log.Progress) -> None:
        self.position = position = event.position
        if event.motion is Motion.STILL:
            return
        if event.after_break:
            self.cadence.interrupt()
        is_advance = event.motion is Motion.ADVANCE
        if (time := event.origin.time) is not None:
            self.cadence.add(time, position.steps_done if is_advance else None)
        self.timeline.advance(dated := self._time(event))
        if is_advance:
            if self._rank is not None:
                self.ranks.add(self._rank, position.epoch, position.step, dated)
            self.advances += 1
            self.ended, self.exit_status = False, None
            self.error.note_advance(self.advances)

    def _rank_at(self, event: log.RankAt) -> None:
        self.ranks.add(event.origin.rank or "", event.epoch, event.step, self._time(event))

    def _measured(self, event: log.Measured) -> None:
        values, rank = event.values, event.origin.rank
        latest = {role: values[index] for role, index in event.roles}
        if "loss" in latest or "nan_steps" in latest:
            self._note_finite(rank, latest, self.advances)
        if event.when is When.CURRENT:
            at = self.position.steps_done or self.advances
            self._set(latest)
            self.scalars.add(event.names, at, values)
            if self._loss and "loss" in latest:
                self._loss.add(at, latest["loss"])

    def _note_finite(self, rank: str | None, latest: dict[str, float], advances: int) -> None:
        """A finite loss speaks only for its own rank, and with no tags only for a later step."""
        loss = latest.get("loss", math.nan if latest.get("nan_steps") else None)
        if loss is None:
            return
        # The Trainer prints a NaN loss as 0. Mixed precision often has a NaN gradient alone.
        if not math.isfinite(loss or latest.get("gradient_norm", 0)):
            self.not_finite[rank if len(self.not_finite) < MAX_RANKS else None] = advances
        elif rank in self.not_finite and (rank or self.not_finite[rank] < advances):
            del self.not_finite[rank]

    def _set(self, latest: dict[str, float]) -> None:
        if (seconds := latest.pop("seconds_per_step", None)) is not None:
            latest["steps_per_second"] = 1 / seconds if seconds > 0 else math.inf
        self.gauges.update(latest)

    def _streak(self, event: log.Streak) -> None:
        before, steps, times = event.position, event.steps, event.times
        base = (before.steps_done or 0) - (before.step or 0)
        self.position = replace(before, step=int(steps[-1]), steps_done=int(steps[-1]) + base)
        self.scalars.extend(event.names, steps, base, event.columns)
        if losses := next((event.columns[n] for role, n in event.roles if role == "loss"), None):
            self._streak_losses(event, losses, base)
        self.advances += event.advances
        if times and event.advances < len(steps):
            rose = list(map(lt, (before.step or 0, *steps), steps))
            times, steps = list(compress(times, rose)), list(compress(steps, rose))
        if times:
            self.cadence.extend(times, steps, base)
        for time in times[-2:] if self.arrived is None else [self.arrived]:
            self.timeline.advance(time)

    def _streak_losses(self, event: log.Streak, losses: Sequence[float], base: int) -> None:
        if self._loss:
            self._loss.extend(event.steps, base, losses)
        if not self.not_finite and math.isfinite(sum(losses)) and all(losses):
            return
        advances, step = self.advances, event.position.step or 0
        for n, next_step in enumerate(event.steps):
            advances, step = advances + (next_step > step), int(next_step)
            self._note_finite(
                None, {role: event.columns[i][n] for role, i in event.roles}, advances
            )

    def _counter_chosen(self, _: log.CounterChosen) -> None:
        """What another counter showed says nothing of this one's pace."""
        self.gauges.pop("steps_per_second", None)
        self.cadence = Cadence(
            recent_gaps=self.cadence.recent_gaps if "loss" in self.gauges else ()
        )

    def _rewound(self, event: log.Rewound) -> None:
        self.restarts += 1
        self.not_finite, self.ended, self.ranks = {}, False, Ranks()
        self._started(event)

    def _started(self, event: Event) -> None:
        self.error.drop()
        self.epochs.begin_attempt()
        if self.advances:
            self.timeline.restart(self._time(event))

    def _skipped(self, _: log.MiddleSkipped) -> None:
        self.error.drop()
        self.timeline.set_clock(None)
        self.scalars.skip()
        if self._loss:
            self._loss.skip()

    def _clock_set(self, event: log.ClockSet) -> None:
        self.cadence.interrupt()
        if self.arrived is None:
            self.timeline.set_clock(event.origin.time)

    def _saved(self, event: log.Saved) -> None:
        self.saves += 1
        others = (path for path in self.saved_paths if path != event.path)
        self.saved_paths = (*others, event.path)[-SAVED_PATHS:]

    def _save_failed(self, _: log.SaveFailed) -> None:
        self.save_errors += 1

    def _planned(self, event: log.Planned) -> None:
        self.plan = event.plan

    def _phase_entered(self, event: log.PhaseEntered) -> None:
        self.timeline.enter(event, self._time(event), epoch_over=self.epochs.over)

    def _exit_status(self, event: log.ExitStatus) -> None:
        self.exit_status = event.status

    def _ended(self, _: log.Ended) -> None:
        self.ended = True


_HANDLERS: dict[type[Event], Callable[[LogValues, Any], None]] = {
    log.Progress: LogValues._progress,
    log.Measured: LogValues._measured,
    log.Streak: LogValues._streak,
    log.RankAt: LogValues._rank_at,
    log.CounterChosen: LogValues._counter_chosen,
    log.EpochClosed: lambda values, event: values.epochs.add(event),
    log.Planned: LogValues._planned,
    log.PhaseEntered: LogValues._phase_entered,
    log.ClockSet: LogValues._clock_set,
    log.Started: LogValues._started,
    log.Rewound: LogValues._rewound,
    log.MiddleSkipped: LogValues._skipped,
    log.Saved: LogValues._saved,
    log.SaveFailed: LogValues._save_failed,
    log.Error: lambda values, event: values.error.add(event, values.advances),
    log.ExitStatus: LogValues._exit_status,
    log.Ended: LogValues._ended,
    log.Fault: lambda values, event: None,
}
