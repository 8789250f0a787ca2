"""One run's life: its attempts, and the verdict on each."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from epochwatch.events.machine import Exit, Observation, Trainer
from epochwatch.events.reading import Failure, Reading
from epochwatch.events.record import Record
from epochwatch.events.settings import Settings
from epochwatch.events.snapshot import State
from epochwatch.runs.merge import GRACE, dismiss_errors, logs_of, merge
from epochwatch.runs.news import News
from epochwatch.runs.phases import PhaseTimes
from epochwatch.runs.places import Owner, Standing
from epochwatch.runs.rhythm import Rhythm
from epochwatch.runs.source import Source
from epochwatch.runs.verdict import Evidence, judge

_LAST_WORDS = 2.0  # After a death, the time for its last lines to arrive before the verdict.
_RESTORE_WAIT = 10.0  # After a restart, the time for a stored run's logs to be found again.
_NEXT_STEP = 10.0  # A job script starts its next step within this long.
_TEARDOWN = 35.0  # Slurm gives the tasks of a cancelled job 30 s before it kills them.
_LONG_QUIET = 1800.0
_FULL = 2**20
# python -u train.py --resume        python -m torch.distributed.run train.py
_SCRIPT = re.compile(r"(?<!\S)\S+\.py\b")


def _program(trainer: Trainer) -> str:
    script = _SCRIPT.search(trainer.command)
    return script[0] if script else trainer.command.partition(" --")[0]


def _patience(gap: float | None, *, progressed: bool) -> float:
    """With no process to watch, the silence that confirms an error."""
    if not progressed:
        return 5.0
    return 30.0 if gap is None else max(5.0, 3 * gap)


class Run:
    def __init__(self, record: Record, settings: Settings, now: float, *, stored: bool) -> None:
        self.record = record
        self.sources: list[Source] = []
        self.due: float | None = None  # When to update again, even with no news.
        self.reading = Reading()
        self.machine = Observation(checkpoints=record.checkpoints)
        self.rhythm = Rhythm(record)
        self.phases = PhaseTimes()
        self.current: Sequence[Source] = ()  # The logs of this attempt, the best first.
        self._settings = settings
        self._stored = stored
        self._first_sight = True
        self._hold_until = now + _RESTORE_WAIT if stored else now
        self._died_at = now - _LAST_WORDS
        self._seen_progress = 0.0
        self._new_attempt = False  # It has made no progress yet.
        self._successor: Trainer | None = None  # It came after a crash, and may be no restart.
        self._stirred = False  # Since the verdict, a log was replaced or showed doubtful progress.
        self._had_ending = False  # When it was found inactive.
        record.failure = self._shown(record.failure)

    @property
    def over(self) -> bool:
        return self.record.state is not State.RUNNING

    @property
    def alive(self) -> bool | None:
        return self.record.exit is None if self.record.trainers else None

    @property
    def buffered(self) -> bool:
        if self.reading.held_back:
            return True
        flushes = any(source.flushes and source.reading.advances for source in self.sources)
        return not flushes and any(trainer.buffered for trainer in self.record.trainers)

    @property
    def owner(self) -> Owner:
        return self.sources[0].found.owner if self.sources else None

    def standing(self, now: float) -> Standing:
        record = self.record
        if self.expired(now) or record.state is State.INACTIVE:
            return Standing.SPARE
        if self._first_sight and not (self._stored or record.trainers):
            return Standing.SPARE  # It may yet prove to be over.
        done = record.state in (State.FINISHED, State.CANCELLED)
        return Standing.DONE if done else Standing.WANTED

    def expired(self, now: float) -> bool:
        return self.over and now >= self.record.state_since + self._settings.retention

    def abandoned(self, now: float) -> bool:
        """Its logs are deleted, and there is no verdict left to give or to show."""
        record = self.record
        if now < self._hold_until or not all(source.gone for source in self.sources):
            return False
        if self.over:
            return self.expired(now) or record.state is State.INACTIVE
        return not (record.trainers or self.reading.error)

    def add_trainer(self, trainer: Trainer, replaced: Trainer | None, now: float) -> None:
        record, known = self.record, [each.identity for each in self.record.trainers]
        if trainer.identity in known:
            return
        if record.floor > trainer.started and not self.over and record.last_progress:
            # Its first lines came before the probe found it, and have begun its attempt.
            peers = (each for each in record.trainers if each.started > trainer.started - 1)
            self._change_trainers(*peers, trainer)
            return
        again = _program(trainer) in map(_program, record.trainers)
        if record.exit and record.exit.status != 0 and not (again or self._stirred):
            self._successor = trainer  # If it is the script's next step, its exit 0 is no success.
            return
        # A stored run cannot yet know that its trainer died while the exporter was down.
        unconfirmed = self._stored and not self.machine.processes
        self._successor = None
        if (
            self.over
            or record.exit
            or (again and (unconfirmed or (replaced and replaced.identity in known)))
        ):
            self._begin_attempt(trainer.started, now)
        if not record.trainers:
            # A crash just before it, too quick to be seen, still counts.
            crashed = any(s.reading.error and not s.error_is_old for s in self.sources)
            record.started = trainer.started
            record.floor = max(record.floor, trainer.started - _NEXT_STEP * crashed)
        record.trainers += (trainer,)

    def observe(self, observation: Observation, now: float) -> None:
        record, processes = self.record, observation.processes
        about = {trainer.identity for trainer in processes.trainers} if processes else None
        if about is not None and about != {trainer.identity for trainer in record.trainers}:
            return  # It is about an earlier attempt.
        self.machine = observation
        self._note_pause(now)
        if observation.checkpoints and observation.checkpoints != record.checkpoints:
            record.checkpoints, self.due = observation.checkpoints, now
        if processes and processes.exit and not record.exit:
            record.exit, self._died_at, self.due = processes.exit, now, now
            full = (d for d in observation.disks if d.available < _FULL or d.available_inodes == 0)
            mountpoints = (disk.mountpoint for disk in full if disk.mountpoint != "/dev/shm")
            record.full_disk = next(mountpoints, None)

    def _note_pause(self, now: float) -> None:
        record, job, processes = self.record, self.machine.job, self.machine.processes
        if job and job.suspended != record.suspended:
            record.suspended, self.due = job.suspended, now
            if not job.suspended:
                record.resumed = now
        stopped = record.suspended or bool(processes and processes.stopped)
        self.rhythm.note_stop(self.reading, now, stopped=stopped)

    def replace_contents(self, source: Source, now: float) -> None:
        """Rotation continues the story of a log. A restart that overwrites it begins another."""
        if self._successor or (self.record.exit and not self.over):
            self._begin_attempt(now, now)
        self._stirred |= self.over
        if source.tabular or self._new_attempt or self.over:
            source.start_afresh()
        else:
            source.rotate()

    def update(self, now: float) -> None:
        record = self.record
        dead = record.exit is not None and now >= self._died_at + _LAST_WORDS
        for source in self.sources:
            source.refresh(now, closed=dead)
        deadlines = [source.settles_at for source in self.sources]
        if len(self.sources) < len(record.paths) and now < self._hold_until:
            deadlines.append(self._hold_until)
        elif not any(source.behind and not source.live for source in self.sources):
            self._read(now)
            if record.exit and not dead:
                deadlines.append(self._died_at + _LAST_WORDS)
            elif not any(source.behind for source in self.sources):
                deadlines.append(self._judge(now))
            self._first_sight = False
        self.due = min((at for at in deadlines if at is not None), default=None)

    def _read(self, now: float) -> None:
        record, floor = self.record, self.record.floor
        news = News(self._seen_progress, had_error=self.reading.error is not None)
        for source in self.sources:
            for notice in source.take_notices():
                news.add(notice)
        self._seen_progress = news.seen
        self._merge()
        if (started := self._restart(news)) is not None:
            self._begin_attempt(started, now, same_trainers=bool(self.alive))
        if record.floor != floor:
            self._merge()
        self._note_progress(news)
        self._note_saves(news, now)
        if self.sources:
            short = self.reading.short_epoch.number if self.reading.short_epoch else None
            if short != record.short_epoch:
                record.short_epoch, record.short_epoch_found = short, None if short is None else now

    def _note_progress(self, news: News) -> None:
        for source in self.sources:
            seconds = source.digest.values.timeline.take_seconds()
            if source in self.current[:1]:
                self.phases.add(source.digest, seconds)
        if news.moved is None or news.moved < self.record.floor:
            return
        if self._first_sight:
            self.rhythm.catch_up(self.reading, news.moved)
        else:
            self.rhythm.advance(news, self.reading, buffered=self.buffered)
            self._new_attempt &= news.advanced is None

    def _note_saves(self, news: News, now: float) -> None:
        """A failed save stands until a good one. The log's word does where no file is seen."""
        record = self.record
        if news.save_failed and not self._first_sight:
            record.save_failed = now
        seen_at = record.checkpoints and record.checkpoints.saved_at
        said = news.saved_last and not self._first_sight
        if record.save_failed and (seen_at > record.save_failed if seen_at else said):
            record.save_failed = None

    def _merge(self) -> None:
        if self.record.state is State.CANCELLED:
            for source in self.sources:
                if source.error_at < self.record.state_since + _TEARDOWN:
                    source.dismiss_error()  # Tasks and launchers complain as they are ended.
        dismiss_errors(self.sources, self.record.floor)
        self.reading, self.current = Reading(), ()
        if self.sources:
            logs = logs_of(self.sources, self.record.floor)
            self.reading, self.current = merge(logs), logs.current
        if self.reading.error:
            self.reading = replace(self.reading, error=self._shown(self.reading.error))

    def _shown(self, failure: Failure | None) -> Failure | None:
        if failure and failure.line is not None and not self._settings.evidence:
            return replace(failure, detail=f"See line {failure.line} of the log")
        return failure

    def _restart(self, news: News) -> float | None:
        """When a new attempt began, if the logs show one."""
        record, progress = self.record, news.advanced
        if not self.over:
            rewound = news.rewound and not (self._new_attempt or self._first_sight)
            # With the same trainer and no error, going back is a new fold or phase.
            return progress if rewound and (news.after_error or not self.alive) else None
        if progress is None:
            return None if self._first_sight else self._unseen_crash()
        if self._first_sight:
            moved = record.position != (self.reading.epoch, self.reading.step)
            return progress if moved and progress > record.state_since and not self.alive else None
        return progress if self._is_new_training(progress) else None

    def _last_error_at(self) -> float:
        return max((source.error_at for source in self.sources if source.reading.error), default=0)

    def _unseen_crash(self) -> float | None:
        """A crash too quick to be seen, after an attempt that did not fail."""
        erred, record = self._last_error_at(), self.record
        settled = record.state not in (State.FAILED, State.ENDED) and erred > record.state_since
        return erred if settled and self.alive is not True else None

    def _is_new_training(self, progress: float) -> bool:
        """Whether progress after the verdict is a new attempt's."""
        record, error = self.record, self.reading.error
        if record.state is State.INACTIVE and not self._has_news():
            return False  # One more of its old logs has been read.
        if error and error.final and not record.exit and progress < self._last_error_at() + GRACE:
            return False  # It has been told to stop, and is finishing its step.
        # A table's last row comes late, and other files in a folder may look like a header.
        source = max(self.sources, key=lambda source: source.progress_at or 0)
        doubtful = source.tabular or (source.reading.loss is None and source.reading.advances < 2)
        if doubtful and record.state is State.FAILED and not (self._stirred or self._successor):
            self._stirred = True
            return False
        return True

    def _has_news(self) -> bool:
        return any(source.has_news or not source.found.preexisting for source in self.sources)

    def _begin_attempt(self, started: float, now: float, *, same_trainers: bool = False) -> None:
        record = self.record
        went_well = record.state in (State.INACTIVE, State.FINISHED) or (
            not self.over and (record.exit.status == 0 if record.exit else self.reading.finished)
        )
        record.restarts += not went_well
        if not went_well:
            self.phases.note_outage(started - (record.last_progress or record.started))
        record.started = record.floor = started
        record.save_failed, self._new_attempt, self._stirred = None, True, False
        self.rhythm.begin_attempt()
        if not same_trainers:
            self._change_trainers(*filter(None, [self._successor]))
        self._enter(State.RUNNING, None, now)

    def _change_trainers(self, *trainers: Trainer) -> None:
        self.record.trainers = trainers
        self.record.exit = self.record.full_disk = self._successor = None
        self.record.suspended = False
        self.machine = replace(self.machine, processes=None, memory=None, gpus=(), job=None)

    def _judge(self, now: float) -> float | None:
        """Settles the state, and says when silence alone would change it."""
        record, gap = self.record, self.rhythm.longest_gap(self.reading)
        modified = max((source.modified for source in self.sources), default=record.state_since)
        silent_at = modified + _patience(gap, progressed=record.last_progress is not None)
        state, failure = judge(self._evidence(silent=now >= silent_at))
        if self._first_sight and not self._stored and not record.trainers:
            self._judge_old_logs(
                state, now, quiet=now > modified + max(_LONG_QUIET, 2 * (gap or 0))
            )
        if record.state is State.INACTIVE:
            # Growth revives it, unless that only adds to an ending that it already had.
            if modified <= record.state_since or self._had_ending:
                return None
            self._begin_attempt(record.state_since, now)
        if not self.over or self._is_sharper(state, failure):
            self._enter(state, failure, now)
        if self.alive is not None:
            return None
        if self.reading.error and now < silent_at:
            return silent_at
        return self._forget_at(modified + max(self._settings.retention, 3 * (gap or 0)), now)

    def _judge_old_logs(self, state: State, now: float, *, quiet: bool) -> None:
        regrown = any(source.found.regrown for source in self.sources)
        self._had_ending = state is not State.RUNNING or self.reading.error is not None or regrown
        if not self._has_news() and (self._had_ending or quiet):
            self._enter(State.INACTIVE, None, now)

    def _is_sharper(self, state: State, failure: Failure | None) -> bool:
        """A verdict stands until a new attempt, though late evidence may still sharpen it."""
        told = failure.line is not None if failure else self.reading.finished
        # Read again from its start, a log may show an earlier attempt's error as this one's.
        only_reread = self._stored and self.record.failure is not None and not self._has_news()
        has_evidence = told or self.reading.exit_status is not None
        return state is not State.RUNNING and has_evidence and not only_reread

    def _forget_at(self, forgotten: float, now: float) -> float | None:
        """A run with no known process becomes inactive after a very long silence."""
        if self.over:
            return None
        if now < forgotten:
            return forgotten
        self._had_ending = False
        self._enter(State.INACTIVE, None, now)
        return None

    def _evidence(self, *, silent: bool) -> Evidence:
        record, exit = self.record, self.record.exit or Exit(0)
        # A crash too quick to be seen is not undone by the exit 0 of the script's next step.
        started = max((trainer.started for trainer in record.trainers), default=0)
        earlier = any(source.reading.error and source.error_at < started for source in self.sources)
        status = None if exit.status == 0 and earlier else exit.status
        return Evidence(
            self.reading,
            self.alive,
            status,
            exit.oom_killed,
            record.full_disk,
            silent,
            exit.no_status,
        )

    def _enter(self, state: State, failure: Failure | None, now: float) -> None:
        if state is not self.record.state:
            self.record.state, self.record.state_since = state, now
            if state in (State.INACTIVE, State.FINISHED, State.CANCELLED):
                for source in self.sources:
                    source.dismiss_error()  # It must not hide the error of a later attempt.
        self.record.failure = failure if state is State.FAILED else None

    def shift(self, seconds: float) -> None:
        """Follows a step of the machine's clock, which must not look like a silence."""
        self.record.shift(seconds)
        self.rhythm.shift(seconds)
        processes = self.machine.processes and self.machine.processes.shifted(seconds)
        self.machine = replace(
            self.machine, processes=processes, checkpoints=self.record.checkpoints
        )
        self._successor = self._successor and self._successor.shifted(seconds)
        self._seen_progress = self._seen_progress and self._seen_progress + seconds
        self._died_at += seconds
        self._hold_until += seconds
