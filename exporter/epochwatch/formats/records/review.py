"""Decides what a whole record is about, and takes from it what only looked like a position."""

import re
from itertools import takewhile

from msgspec.structs import replace

from epochwatch.formats.knowledge import vocabulary as v
from epochwatch.formats.records.layout import Draft, Field, Trait
from epochwatch.formats.records.sentences import Sentence, trains

_MAX_UNKNOWN_COUNTERS = 6
# Namespace(lr=0.1, epoch=90)        train.py --epoch 90        seed: 1
_SETTINGS_LINE = re.compile(
    r"""Namespace\( | \ --[a-z][a-z_-]*+[\ =]0
      | \b(?:seed|weight_decay|num_workers|optimizer) \W{1,3} \w""",
    re.VERBOSE,
)
# That pattern needs one of these, which are far quicker to rule out.
_SETTINGS_CUES = ("Namespace(", " --", "seed", "weight_decay", "num_workers", "optimizer")


def review(draft: Draft, sentence: Sentence, text: str) -> None:
    positions = [slot.field for slot in draft.slots if slot.field.meaning in v.POSITIONS]
    if any(field.prior == v.PINNED for field in positions):
        draft.traits |= {Trait.RESULT, Trait.SCORED}
    elif Trait.BAR in draft.traits:
        _review_bar(draft, positions)
    elif _lists_settings(draft, text):
        draft.keep([slot for slot in draft.slots if slot.field.meaning in v.SETTINGS])
        draft.traits -= {Trait.RESULT, Trait.SCORED, Trait.VALIDATION}
    elif positions and (not sentence.reports_position or sentence.prepares):
        if not draft.meanings.isdisjoint(v.POSITIONS):
            draft.traits.discard(Trait.RESULT)
        _take_roles(draft, positions)
    elif unknown := [field for field in positions if not field.prior]:
        _take_roles(draft, _unlikely_counters(draft, unknown))


def _review_bar(draft: Draft, positions: list[Field]) -> None:
    """A bar's own count is its step, whatever its postfix counts."""
    has_epoch = any(field.meaning == "epoch" and field.prior > 2 for field in positions)
    in_postfix = draft.slots[-1].span > draft.slots[0].span
    if draft.has_loss or has_epoch or (in_postfix and Trait.BARE_RESULT in draft.traits):
        draft.traits.discard(Trait.PREPARATION)
    steps = [field for field in positions if field.meaning == "step"]
    own = [field for field in steps[:1] if field.prior]
    _take_roles(draft, [field for field in steps if field not in own and field.prior <= v.BEST])


def _unlikely_counters(draft: Draft, unknown: list[Field]) -> list[Field]:
    """After a step with a known name, no other is needed. Before it, one may count episodes."""
    if Trait.BARE_RESULT not in draft.traits:
        return unknown
    counters = (slot.field for slot in draft.slots if slot.field.meaning == "step")
    leading = sum(1 for _ in takewhile(lambda field: not field.prior, counters))
    return unknown[min(leading, _MAX_UNKNOWN_COUNTERS) :]


def _lists_settings(draft: Draft, text: str) -> bool:
    if trains(draft):
        return False
    # One setting may stand beside a count, as a planned total or a batch size does.
    counts = draft.has_total or not draft.meanings.isdisjoint(v.DURATIONS)
    if len(draft.meanings.intersection(v.SETTINGS)) > counts:
        return True
    return any(map(text.__contains__, _SETTINGS_CUES)) and bool(_SETTINGS_LINE.search(text))


def _take_roles(draft: Draft, fields: list[Field]) -> None:
    """A count with a known name is no scalar either."""
    if fields:
        plain = {f: Field("" if f.prior else f.name, validation=f.validation) for f in fields}
        draft.keep(
            [replace(s, field=plain[s.field]) if s.field in plain else s for s in draft.slots]
        )
