"""The longest recent gap between advances, by any clock."""

Gaps = tuple[tuple[float, float], ...]  # When each is forgotten, and its length; longest first.

HOUR = 3600
_DAY = 24 * HOUR
_KEPT = 32


def with_gap(gaps: Gaps, length: float, now: float) -> Gaps:
    """Adds a gap that ended now.

    A gap is remembered for a day, or ten times its length, so that a long validation still counts
    after thousands of quick steps. Of each hour's gaps only the longest matters.
    """
    until = (now + max(_DAY, 10 * length)) // HOUR * HOUR
    if gaps and gaps[-1][0] == until and gaps[-1][1] >= length:
        return gaps
    longer = [gap for gap in gaps if gap[1] > length and gap[0] > now]
    if longer and longer[-1][0] >= until:
        return tuple(longer)
    return (*longer[: _KEPT - 1], (until, length))


def longest(gaps: Gaps) -> float | None:
    return gaps[0][1] if gaps else None
