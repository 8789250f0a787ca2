"""When a run advanced, and how long it may take between advances."""

from epochwatch.events.reading import Reading
from epochwatch.events.record import Record
from epochwatch.runs import gaps
from epochwatch.runs.history import History
from epochwatch.runs.news import News
from epochwatch.runs.pace import Pace


class Rhythm:
    def __init__(self, record: Record) -> None:
        self.pace = Pace()
        self.history = History()
        self._record = record
        self._stopped = False
        self._doubtful_gaps = False  # They are a counter's that no loss has come with.
        self._live = False  # The last advance was seen as it came, so the next one ends a true gap.

    def longest_gap(self, reading: Reading) -> float | None:
        if reading.share_done == 1 and reading.loss is None and reading.epoch is None:
            return None  # A bar that is over and said nothing may only have loaded the data.
        record = self._record
        known = [gaps.longest(record.gaps), None if record.log_holds_pause else reading.longest_gap]
        return max((gap for gap in known if gap is not None), default=None)

    def note_stop(self, reading: Reading, now: float, *, stopped: bool) -> None:
        """While its processes are stopped or suspended, time says nothing of its rhythm."""
        record, self._stopped = self._record, stopped
        if not stopped:
            return
        if reading.longest_gap and not record.log_holds_pause:
            record.gaps = gaps.with_gap(record.gaps, reading.longest_gap, now)
        record.paused = record.log_holds_pause = True

    def catch_up(self, reading: Reading, at: float) -> None:
        """At first sight. Chatter since the stored progress must not pass for more of it."""
        record, position = self._record, (reading.epoch, reading.step)
        if record.position != position or not record.last_progress:
            record.last_progress, record.position = max(at, record.last_progress or 0), position
        self.history.add(reading, self.pace, at)

    def advance(self, news: News, reading: Reading, *, buffered: bool) -> None:
        record, at = self._record, news.moved or 0
        if self._doubtful_gaps and news.new_counter:
            record.gaps = ()  # The counter so far was not the training's.
        elif record.paused:
            self.pace.skip_pause()
        elif self._live and record.last_progress:
            record.gaps = gaps.with_gap(record.gaps, at - record.last_progress, at)
        record.last_progress, record.position, self._live = at, (reading.epoch, reading.step), True
        record.paused = self._stopped
        self._doubtful_gaps = reading.loss is None and reading.step is not None
        if not buffered:
            self.pace.advance(reading, at, news.epoch_closed)
        self.history.add(reading, self.pace, at)

    def begin_attempt(self) -> None:
        self._record.last_progress, self._live, self.pace = None, False, Pace()

    def shift(self, seconds: float) -> None:
        self.pace.shift(seconds)
        self.history.shift(seconds)
