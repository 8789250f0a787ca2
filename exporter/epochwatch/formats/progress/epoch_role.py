"""Which series is the epoch. One that is named so outranks a bar over the epochs."""

import msgspec

from epochwatch.events.log import Motion
from epochwatch.formats.progress.counters import Counter
from epochwatch.formats.progress.epochs import Epochs
from epochwatch.formats.progress.outcome import Outcome
from epochwatch.formats.progress.sizes import LARGEST, count
from epochwatch.formats.records.bars import BAR_OVER_EPOCHS
from epochwatch.formats.records.layout import Record, Trait


class EpochRole(msgspec.Struct):
    fraction: float | None = None
    steps_per_epoch: float | None = None  # Of a fractional one.
    _named: bool = False
    _from_bar: bool = False
    _step_at_fraction: int | None = None

    def read(
        self, record: Record, epochs: Epochs, leader: Counter | None, outcome: Outcome
    ) -> int | None:
        """The epoch that a record belongs to, where work can be counted by it."""
        layout = record.layout
        epoch = record.values[layout.at["epoch"]]
        if not 0 <= epoch < LARGEST or not self._holds_role(record, epochs):
            return None
        outcome.epoch = epoch
        if epochs.fractional or epoch % 1 or layout.fractional:
            epochs.fractional = True
            self._note_fraction(epoch, record, leader, outcome)
            return None
        return int(epoch)

    def _holds_role(self, record: Record, epochs: Epochs) -> bool:
        if record.layout.fields[record.layout.at["epoch"]] == BAR_OVER_EPOCHS:
            epochs.sizes.plan_epochs(count(record.total("epoch")))
            self._from_bar = not self._named
            return self._from_bar
        if self._from_bar:
            epochs.forget_names()
        self._named, self._from_bar = True, False
        return True

    def _note_fraction(
        self, epoch: float, record: Record, leader: Counter | None, outcome: Outcome
    ) -> None:
        """A fractional epoch may be printed long after its steps, when output is buffered."""
        if self.fraction is None or epoch > self.fraction:
            step = count(record.get("step")) or (leader.step if leader else None)
            in_time = step != self._step_at_fraction and epoch > 0
            self.steps_per_epoch = step / epoch if step and in_time else None
            self._step_at_fraction = step
            outcome.moved(Motion.SIDE if leader else Motion.ADVANCE)
        outcome.moved(Motion.STILL)
        self.fraction, outcome.rule = epoch, "a fractional epoch"

    def note_total(self, record: Record, epochs: Epochs) -> None:
        """`Epoch 9/9` is the last of ten, if there was an epoch 0."""
        traits, conventions = record.layout.traits, epochs.conventions
        conventions.epochs_from_zero |= Trait.EPOCHS_FROM_ZERO in traits
        if self._named and (total := count(record.total("epoch"))):
            is_last = Trait.TOTAL_IS_LAST_EPOCH in traits or total == epochs.number
            epochs.sizes.plan_epochs(
                total + (is_last and conventions.epochs_from_zero), by_counter=True
            )
