"""What one record did."""

from enum import StrEnum, auto

import msgspec

from epochwatch.events.log import Event, Motion


class Subject(StrEnum):
    """Whose values a record holds."""

    TRAINING = auto()
    EVALUATION = auto()
    LATE = auto()  # The training's, but not its latest.
    OTHER = auto()


Roles = tuple[tuple[str, int], ...]  # Each with its value's index.


class Outcome(msgspec.Struct, gc=False):
    subject: Subject = Subject.TRAINING
    rule: str = ""  # The one that placed it. Without one it has no position.
    motion: Motion | None = None
    step: int | None = None  # If it has the counter that is the step.
    epoch: float | None = None
    plain_step: bool = False  # It is only a later step of the same epoch.
    summary: bool = False  # It has an epoch and results, and no step.
    roles: Roles = ()
    events: tuple[Event, ...] = ()

    def moved(self, motion: Motion) -> None:
        """Keeps the strongest motion."""
        if self.motion is not Motion.ADVANCE and (motion is not Motion.STILL or not self.motion):
            self.motion = motion
