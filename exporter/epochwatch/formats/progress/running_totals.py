"""Tells a running total from a value of each epoch, by how it moves."""

from epochwatch.events import Value


class EpochValue(Value, frozen=True):
    """The latest of a number that is printed once an epoch, such as `train_time`."""

    value: float
    rise: float | None  # Since the epoch before.
    cumulative: bool
    fell: bool = False

    def amount(self, cumulative: bool) -> float | None:
        return self.rise if cumulative else self.value


def follow(last: EpochValue | None, value: float, nth: int, gap: int, likely: bool) -> EpochValue:
    """Adds the `nth` epoch's value, `gap` epochs after the last.

    `likely` says that its key sounds like a total.
    """
    if last is None or gap < 1 or not last.value:
        return EpochValue(value, value if nth <= 1 else None, likely and nth > 1)
    rise = (value - last.value) / gap
    if last.fell or rise <= 0:
        return EpochValue(value, None, cumulative=False, fell=True)
    # A total has grown by about its mean for each epoch.
    plausible = 0.3 < rise * max(nth - gap, 1) / last.value < 3
    steady = last.rise is not None and last.rise != last.value and 0.6 < rise / last.rise < 1.6
    cumulative = last.cumulative or (plausible and (likely or steady))
    return EpochValue(value, rise, cumulative)
