"""A row of the tables of remarks and of frameworks."""

import re
from collections.abc import Sequence

from epochwatch.formats.knowledge.vocabulary import BEST
from epochwatch.formats.records import values
from epochwatch.formats.records.layout import Draft, Field, Trait

NUMBER = r"-?(?:0++(?:\.0++)?(?:e[-+]?0++)?|nan|inf)"


class Rule:
    """A verbose pattern over a message's shape, in which every digit is 0.

    It is tried on lines that hold one of its `cues`, in any letter case. A match gives the record
    its `traits`. Each named group is a meaning, `scalar_NAME` or `unused`; a match
    with groups is hidden from the general reader. It `matches` one line and `never` another, which
    a test checks. `label` names the log's format. `series` names its counter.
    """

    def __init__(
        self,
        id: str,
        pattern: str,
        *traits: Trait,
        cues: Sequence[str],
        matches: str,
        never: str,
        label: str | None = None,
        series: str = "",
        prior: float = BEST + 1,
        convert: values.Convert | None = None,
    ) -> None:
        self.id, self.cues, self.label = id, cues, label
        self.matches, self.never = matches, never
        self.pattern = re.compile(pattern, re.VERBOSE)
        self._traits, self._series, self._prior, self._convert = traits, series, prior, convert

    def only_labels(self, message: str) -> bool:
        """Whether it names a line's framework, and takes no value from it."""
        return bool(self.label and not self.pattern.groupindex and self.pattern.search(message))

    def apply(self, draft: Draft) -> None:
        if not (match := self.pattern.search(draft.text)):
            return
        draft.label = draft.label or self.label
        draft.traits.update(self._traits)
        for group, shape in match.groupdict().items():
            if shape and group != "unused":
                convert = self._convert or values.number(shape)
                draft.add(self._field(group), match.span(group), convert)
        if "loss" in self.pattern.groupindex:
            draft.traits |= {Trait.RESULT, Trait.SCORED}
        if self.pattern.groupindex:
            draft.blank(*match.span())

    def _field(self, group: str) -> Field:
        if group.endswith("total"):
            return Field("", "total")
        if group.startswith("scalar_"):
            return Field(group.removeprefix("scalar_"), rule=self.id)
        name = group if group in ("loss", "validation_loss") else ""
        series = self._series or group if group != "loss" or self._prior < 5 else "loss"
        prior = min(self._prior, BEST) if name else self._prior
        return Field(name, group, prior, self.id, series, group == "validation_loss")
