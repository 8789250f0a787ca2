"""A series' score for a role: its name's prior, plus a weight for each thing that it does."""

from collections.abc import Callable
from typing import Generic, TypeVar

import msgspec

from epochwatch.events import Value
from epochwatch.formats.progress.counters import STEADY, Counter, Purpose, Sign
from epochwatch.formats.progress.scene import Break, Scene
from epochwatch.formats.records.layout import Field

THRESHOLD = 2.0  # Below it, a role stays empty.
FREQUENT = 3
_FASTEST_TRAINING = 1000  # Steps a second.

Series = TypeVar("Series")


class Feature(Generic[Series]):
    """Its test gets a series, the one that holds the role now, and the scene."""

    def __init__(
        self, id: str, weight: float, test: Callable[[Series, Series | None, Scene], object]
    ) -> None:
        self.id, self.weight, self.test = id, weight, test


class Candidate(Value, frozen=True):
    """A series with its score, for `inspect --explain`."""

    role: str
    name: str
    line: int
    value: float | None
    reasons: tuple[tuple[str, float], ...]  # The prior's rule, and each feature, with its weight.
    chosen: bool

    @property
    def score(self) -> float:
        return sum(weight for _, weight in self.reasons)


def _outlasts(counter: Counter, leader: Counter | None, _: Scene) -> bool:
    """Of bars that say nothing, the training's is the heaviest. The first may load the data."""
    if not leader or leader.convincing or leader.passes > 1 or not leader.over:
        return False
    if not counter.bar:
        return Sign.RESULT in counter.signs
    mine, theirs = counter.seconds_a_step, leader.seconds_a_step
    return mine > 3 * theirs or mine * (counter.total or 0) > theirs * (leader.total or 0)


def _succeeds(counter: Counter, leader: Counter | None, scene: Scene) -> bool:
    """It began after a restart, or trains on after the end, and the step has not moved since."""
    if not leader or counter is leader:
        return False
    if scene.ended:
        return not counter.signs.isdisjoint((Sign.LABEL, Sign.LOSS_FOLLOWS))
    return bool(scene.interruption) and counter.began_after_break == scene.breaks


def _left_behind(counter: Counter, _: Counter | None, scene: Scene) -> bool:
    missed = scene.epochs_begun - counter.moved_in_epoch
    late = missed > counter.passes or not counter.signs.isdisjoint(_LATE)
    return late and not counter.convincing


def _is_bystander(counter: Counter, leader: Counter | None, scene: Scene) -> bool:
    """A monitor or a wrapper may count on when the training has died."""
    if scene.interruption is not Break.ERROR or counter.bar:
        return False
    # Any counter has losses come after it, so an unknown name needs one on its own line.
    is_of_training = counter.convincing if counter.field.prior else Sign.LOSS in counter.signs
    if is_of_training:
        return False
    return scene.any_loss if counter is leader else scene.advances > 0


_LATE = (Sign.BEFORE_FIRST_EPOCH, Sign.SLOWER_THAN_EPOCHS)


def _shows(sign: Sign) -> Callable[[Counter, Counter | None, Scene], bool]:
    return lambda counter, *_: sign in counter.signs


# fmt: off
STEP_FEATURES: tuple[Feature[Counter], ...] = (
    Feature("comes with a loss", 5, _shows(Sign.LOSS)),
    Feature("comes with an epoch or a training label", 2, _shows(Sign.LABEL)),
    Feature("comes with results", 1, _shows(Sign.RESULT)),
    Feature("a loss follows it", 2, _shows(Sign.LOSS_FOLLOWS)),
    Feature("moves first in an epoch", 1.5, _shows(Sign.OPENS_EPOCH)),
    Feature("has a total", 0.75, lambda counter, *_: counter.total and not counter.bar),
    Feature("an unknown name that rises steadily", 1,
            lambda counter, *_: not counter.field.prior and counter.steady_rises >= STEADY),
    Feature("an unknown name that has not risen steadily", -20,
            lambda counter, *_: not counter.field.prior and counter.steady_rises < STEADY),
    Feature("an unknown name beside a known one", -8,
            lambda counter, leader, _: not counter.field.prior and leader and leader.field.prior
            and leader.convincing),
    Feature("an unknown name, apart from the loss", -8,
            lambda counter, *_: not counter.field.prior and not counter.convincing
            and Sign.AFTER_FIRST_LOSS in counter.signs),
    Feature("counts on after an error, with no loss", -20, _is_bystander),
    Feature("comes only in an announced evaluation", -12, _shows(Sign.IN_EVALUATION)),
    Feature("announced at 0, and no more", -10,
            lambda counter, *_: not (counter.done or counter.total or counter.bar)
            and counter.signs <= {Sign.RESULT, Sign.LOSS_FOLLOWS}),
    Feature("the length of what another counts", -6, _shows(Sign.UP_AND_DOWN)),
    Feature("outlasts a bar that is over", 0.5, _outlasts),
    Feature("comes round again", 0.75,
            lambda counter, leader, _: counter.passes > 1 and Sign.LOSS not in counter.signs
            and leader and (leader is counter or leader.over)),
    Feature("began after a restart or the end", 3.5, _succeeds),
    Feature("stands still while epochs pass", -4, _left_behind),
    Feature("too fast for training", -3,
            lambda counter, *_: not counter.convincing
            and 0 < counter.seconds_a_step * _FASTEST_TRAINING < 1),
    Feature("a validation's", -3.5, lambda counter, *_: counter.purpose is Purpose.VALIDATION),
    Feature("other work", -20, lambda counter, *_: counter.purpose is Purpose.PREPARATION),
)
# fmt: on


class Loss(msgspec.Struct):
    """A series that could be the loss."""

    field: Field  # The best of its spellings.
    placed: bool  # Its lines have a position, or say that they are about training.
    first: float
    value: float
    line: int
    counted: bool = False  # Its latest value came with the step.
    repeated: bool = False
    in_a_row: int = 1  # Its values since one of a placed series, up to `FREQUENT`.
    passed_over: int = 0  # The values of other series since its own last, likewise.


# fmt: off
LOSS_FEATURES: tuple[Feature[Loss], ...] = (
    Feature("comes with the step", 0.25, lambda loss, *_: loss.counted),
    Feature("stands alone, with no position", -1, lambda loss, *_: not loss.placed),
    Feature("but comes often", 1.5, lambda loss, *_: not loss.placed and loss.in_a_row >= FREQUENT),
    Feature("came before any progress", -1.5,
            lambda loss, _, scene: not loss.placed and not scene.advances),
    Feature("came once, long ago", -4,
            lambda loss, *_: not loss.repeated and loss.passed_over >= FREQUENT),
    Feature("a vague name whose value falls", 1,
            lambda loss, *_: loss.field.prior < THRESHOLD and loss.value < 0.9 * loss.first),
)
# fmt: on


def reasons(
    features: tuple[Feature[Series], ...], series: Series, holder: Series | None, scene: Scene
) -> list[tuple[str, float]]:
    return [(each.id, each.weight) for each in features if each.test(series, holder, scene)]


def step_score(counter: Counter, leader: Counter | None, scene: Scene) -> float:
    weights = (each.weight for each in STEP_FEATURES if each.test(counter, leader, scene))
    return counter.field.prior + sum(weights)


def loss_score(loss: Loss, scene: Scene) -> float:
    return loss.field.prior + sum(e.weight for e in LOSS_FEATURES if e.test(loss, None, scene))
