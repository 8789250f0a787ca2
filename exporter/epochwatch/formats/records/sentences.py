"""Reads free text: `key: value`, `key=value`, `n/N` counters and values with units."""

import re

from msgspec.structs import replace

from epochwatch.formats.knowledge import vocabulary as v
from epochwatch.formats.records import fields
from epochwatch.formats.records.layout import Draft, Field, Trait
from epochwatch.formats.records.pairs import Label, Pair, pairs
from epochwatch.formats.records.terms import BARE_COUNTER, qualifiers, term_of
from epochwatch.formats.records.wording import Wording

# The only words that may stand before a position on a line that measures nothing.
_OPENERS = v.TRAINING | frozenset(
    """start starting started begin beginning running run now the of end finish finished
    completed done current processing entering on learning 第""".split()
)
_OTHER_EVENTS = frozenset(
    "save saved saving checkpoint loaded loading resumed resuming restored reducing".split()
)
_HEADING = re.compile(r"(?i)(?:step|iter|iteration|batch|episode|generation) 0")
_DONE = frozenset(("completed", "finished", "done"))
_OWN_RESULTS = frozenset((Trait.TRAINING, Trait.RESULT))


class Sentence:
    """Adds the fields of a draft's text, and says what its position is worth."""

    def __init__(self, draft: Draft, vocabulary: v.Vocabulary) -> None:
        self._draft = draft
        self._wording = Wording(draft.text, validation=Trait.VALIDATION in draft.traits)
        self._in_prose = False  # Words that are no openers stand before its position.
        self._last: tuple[Field | None, v.Term | None] = (None, None)
        for pair in pairs(draft.text):
            validation = self._wording.is_validation(pair.label)
            if pair.label.shape:
                self._add(pair, self._term(pair.label, vocabulary), validation=validation)
        self._note_phase()

    def _term(self, label: Label, vocabulary: v.Vocabulary) -> v.Term | None:
        (last, last_term), link = self._last, label.gap.strip()
        if last and last_term and not label.key:
            if link in (":", "=") and not {"loss", "cost"}.isdisjoint(last_term.before):
                return v.Term("loss", v.BEST, "loss", "loss")  # Loss at step 5: 0.3
            if link == "][" and last.meaning == "epoch":
                return BARE_COUNTER  # Epoch: [9][10000]
        term = term_of(label, vocabulary)
        if term is BARE_COUNTER and "%" in link and last and last.name.lower() != "progress":
            return None  # Acc: 94% (9420/10000)
        if term and term.meaning in v.POSITIONS and "best" in term.before:
            self._wording.recalling = True
        return None if self._wording.recalling and not (term and term.prior == v.PINNED) else term

    def _add(self, pair: Pair, term: v.Term | None, *, validation: bool) -> None:
        if term and term.meaning in v.DURATIONS:
            validation = self._note_time(term, validation=validation)
        elif term and term.meaning in v.POSITIONS:
            self._note_position(pair.label, term)
        self._last = (fields.add(self._draft, pair, term, validation=validation), term)

    def _note_position(self, label: Label, term: v.Term) -> None:
        draft = self._draft
        if draft.meanings.isdisjoint(v.POSITIONS):
            leading = self._wording.words[: -len(v.words(term.spelling)) or None]
            self._in_prose = not _OPENERS.issuperset(leading)
        elif term is BARE_COUNTER is self._last[1] and len(label.gap.strip()) < 5:
            self._make_epoch()

    def _note_time(self, term: v.Term, *, validation: bool) -> bool:
        draft = self._draft
        if not (draft.slots or qualifiers(term)):
            draft.traits.add(Trait.OPENS_WITH_TIME)
        # "Epoch 3 completed in 41 s" is the training's summary, even right after a validation.
        if "epoch" in draft.meanings and not _DONE.isdisjoint(term.before):
            draft.traits.add(Trait.TRAINING)
        # A time that closes a line of training and validation scores is that of both.
        of_both = term.meaning == "time" and draft.has_loss and v.VALIDATION.isdisjoint(term.before)
        return validation and not of_both

    def _make_epoch(self) -> None:
        """In `[1/25][100/782]` the first counter is the epoch."""
        slots = list(self._draft.slots)
        if slots[-1].field is fields.TOTAL and "epoch" not in self._draft.meanings:
            slots[-2] = replace(slots[-2], field=replace(slots[-2].field, meaning="epoch"))
            self._draft.keep(slots)

    def _note_phase(self) -> None:
        draft, wording, meanings = self._draft, self._wording, self._draft.meanings
        if wording.said_training:
            draft.traits.add(Trait.TRAINING)
        own_results = draft.traits >= _OWN_RESULTS and Trait.BAR not in draft.traits
        own_time = not meanings.isdisjoint(v.DURATIONS) and "step" not in meanings
        also_training = trains(draft) or own_results or own_time
        if wording.all_validation or (wording.said_validation and not also_training):
            draft.traits.add(Trait.VALIDATION)
            sets_named = v.VALIDATION.intersection(wording.words)
            if sets_named and sets_named <= v.TEST:
                draft.traits.add(Trait.TEST)

    @property
    def reports_position(self) -> bool:
        """Whether training stands at its position. If not, the line only mentions one."""
        draft = self._draft
        has_total = draft.has_total
        if Trait.VALIDATION in draft.traits:
            return Trait.SCORED in draft.traits or has_total
        if not (draft.has_loss or has_total or _OTHER_EVENTS.isdisjoint(self._wording.words)):
            return False
        return Trait.RESULT in draft.traits or (not self._in_prose and self._is_heading())

    def _is_heading(self) -> bool:
        """Whether a position with no result says that training has come to it."""
        draft = self._draft
        if "epoch" in draft.meanings:
            return True
        if draft.has_total:
            return any(s.field.meaning == "step" and s.field.prior > 3 for s in draft.slots)
        # With no total and no result, "step = 10" is as likely a setting.
        return bool(_HEADING.match(draft.text))

    @property
    def prepares(self) -> bool:
        return not (trains(self._draft) or v.PREPARATION.isdisjoint(self._wording.words[:3]))


def trains(draft: Draft) -> bool:
    """Whether it has a value that only training gives."""
    return draft.has_loss or not draft.meanings.isdisjoint(v.RATES[:2])
