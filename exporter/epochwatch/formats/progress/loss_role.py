"""Which series is the loss, and which the validation loss."""

from collections.abc import Sequence
from copy import copy

import msgspec

from epochwatch.formats.knowledge.vocabulary import TERM_OF_LOSS
from epochwatch.formats.progress import scores
from epochwatch.formats.progress.scene import Scene
from epochwatch.formats.progress.scores import FREQUENT, THRESHOLD, Loss
from epochwatch.formats.records.layout import Field, Record

_MAX_SERIES = 32


class LossRole(msgspec.Struct):
    holder: Loss | None = None
    _series: dict[tuple[str, bool], Loss] = msgspec.field(default_factory=dict)
    _validation_prior: float = 0
    _has_validation_set: bool = False  # Without one, the test set's loss stands in.

    def copy(self) -> "LossRole":
        series = {key: copy(loss) for key, loss in self._series.items()}
        holder = self.holder and series[self.holder.field.series, self.holder.placed]
        return msgspec.structs.replace(self, holder=holder, _series=series)

    def accepts(
        self, record: Record, index: int, scene: Scene, *, placed: bool, counted: bool
    ) -> bool:
        """Notes a value, and says whether its series is the loss."""
        loss = self._note(
            record.layout.fields[index], record.values[index], record.line, placed=placed
        )
        loss.counted = counted
        if loss is not (holder := self.holder):
            score = scores.loss_score(loss, scene)
            if score >= THRESHOLD and not (holder and score <= scores.loss_score(holder, scene)):
                self.holder = loss
        return loss is self.holder

    def _note(self, field: Field, value: float, line: int, *, placed: bool) -> Loss:
        if loss := self._series.get((field.series, placed)):
            loss.in_a_row = min(loss.in_a_row + (value != loss.value), FREQUENT)
            loss.value, loss.line, loss.repeated, loss.passed_over = value, line, True, 0
            loss.field = field if field.prior > loss.field.prior else loss.field
        else:
            if len(self._series) >= _MAX_SERIES:
                del self._series[
                    next(k for k, each in self._series.items() if each is not self.holder)
                ]
            loss = self._series[field.series, placed] = Loss(field, placed, value, value, line)
        for other in self._series.values():
            if other is not loss:
                other.passed_over = min(other.passed_over + 1, FREQUENT)
                other.in_a_row *= not placed
        return loss

    def note_streak(self, values: Sequence[float]) -> None:
        """More values of the holder, each with the step."""
        for loss in self._series.values():
            if loss is self.holder:
                loss.value = values[-1]
            else:
                loss.passed_over = min(loss.passed_over + len(values), FREQUENT)

    def accepts_validation(self, field: Field, *, of_test_set: bool) -> bool:
        """A vague name, such as `valid-rmse`, counts only where the loss has no better one."""
        if of_test_set and self._has_validation_set:
            return False
        if field.prior < TERM_OF_LOSS:
            like_the_loss = self.holder.field.prior if self.holder else THRESHOLD
            return field.prior == like_the_loss
        self._has_validation_set |= not of_test_set
        self._validation_prior = max(self._validation_prior, field.prior)
        return field.prior > self._validation_prior - 2.5

    def candidates(self, scene: Scene) -> list[scores.Candidate]:
        return [
            scores.Candidate(
                "loss",
                loss.field.name,
                loss.line,
                loss.value,
                (
                    (loss.field.rule, loss.field.prior),
                    *scores.reasons(scores.LOSS_FEATURES, loss, self.holder, scene),
                ),
                loss is self.holder,
            )
            for loss in self._series.values()
        ]
