"""Makes a field of each number: its name, and what that name says for a role."""

import re
from functools import lru_cache

from msgspec.structs import replace

from epochwatch.formats.knowledge import vocabulary as v
from epochwatch.formats.records import terms, values
from epochwatch.formats.records.layout import Draft, Field, Trait
from epochwatch.formats.records.pairs import Label, Pair, exact_label
from epochwatch.formats.records.values import Convert

TOTAL = Field("", "total")
_UNIX_TIME = re.compile(r"0{10}(?:\.0+)?")
_PER_DEVICE = frozenset(("per", "device", "gpu", "local", "instantaneous", "micro"))
_NO_RESULTS = (*v.POSITIONS, *v.SETTINGS, "learning_rate", "stamp", "rank", "fold")
_HAVE_TOTALS = (*v.POSITIONS, "fold")
_NO_LOSS = v.RECALLED | v.NOT_A_LOSS  # As a word before the name, as is the next.
_NO_POSITION = v.NOT_NOW - {"start"}
_OPENING_NUMBER = Field("", "step", 0, "unknown name", "the first number")


def add(draft: Draft, pair: Pair, term: v.Term | None, *, validation: bool) -> Field | None:
    """Adds a pair's field, unless the number has neither a name nor a meaning."""
    field, convert, traits = _field(pair.label, term, validation)
    is_version = draft.text.startswith("0.0", pair.span[1] - 1)  # Or an address: 10.0.0.1
    if not field or is_version or (field is _OPENING_NUMBER and draft.slots):
        return None
    draft.add(field, pair.span, convert, pair.key_span)
    if pair.total and field.meaning in _HAVE_TOTALS:
        draft.add(TOTAL, pair.total, values.number(draft.text[slice(*pair.total)]))
    draft.traits |= traits
    return field


@lru_cache(maxsize=8192)
def _field(
    label: Label, term: v.Term | None, validation: bool
) -> tuple[Field | None, Convert, frozenset[Trait]]:
    """A number's field, how to read it, and the traits that it gives its record."""
    convert = values.number(label.shape)
    if term and term.prior != v.PINNED:
        term = _checked(label, term, validation=validation)
    if not term:
        field = _unknown(label, validation=validation)
        is_result = not label.shape.isdigit() and (label.exact or label.has_decimals)
    elif term.meaning == "loss":
        field = _loss(label, term, validation=validation and term.prior != v.PINNED)
        is_result = True
    else:
        field = Field(label.name, term.meaning, term.prior, term.rule, term.spelling, validation)
        convert = terms.seconds(label, term) if term.meaning in v.DURATIONS else convert
        is_result = term.meaning not in _NO_RESULTS
    if not (is_result and field):
        return field, convert, frozenset()
    traits = {Trait.SCORED} if field.validation else {Trait.SCORED, Trait.RESULT}
    has_unit = label.timed or "per" in label.unit or field.meaning in (*v.DURATIONS, *v.RATES)
    return field, convert, frozenset(traits if has_unit else {*traits, Trait.BARE_RESULT})


def _checked(label: Label, term: v.Term, *, validation: bool) -> v.Term | None:
    """The term, if the words and the number around it leave it its meaning."""
    before = terms.qualifiers(term)
    if term.meaning == "loss":
        is_switch = label.shape.isdigit() and (term.prior < 5 or terms.is_joined(label, term))
        is_other = not _NO_LOSS.isdisjoint(before[-2:])
        return None if is_switch or is_other else term
    if term.meaning in v.POSITIONS:
        return _position(label, term, before)
    if "best" in before or not v.NOT_NOW.isdisjoint(before[-2:]):
        return None
    if term.meaning in (*v.DURATIONS, "stamp") and _UNIX_TIME.fullmatch(label.shape):
        return replace(term, meaning="stamp")
    if validation and term.meaning not in ("rank", "fold"):
        return None
    return term if _is_own(label, term, before) else None


def _position(label: Label, term: v.Term, before: tuple[str, ...]) -> v.Term | None:
    if label.whole or label.exact:
        counts = ":" not in label.shape
    elif "loss" in term.before:  # Loss for this epoch: 0.53
        return v.Term("loss", 5.5, "mean loss", "loss")
    else:
        counts = term.meaning == "epoch" and not before and label.shape.strip("0") == "."
    anothers = terms.is_joined(label, term) or before[-1:] == ("per",)
    if not counts or anothers or not _NO_POSITION.isdisjoint(before[-3:]):
        return None
    return term


def _is_own(label: Label, term: v.Term, before: tuple[str, ...]) -> bool:
    """Whether a measure or a setting is the training's, and not a part's or a device's."""
    joined = terms.is_joined(label, term)
    if term.meaning in v.DURATIONS:
        vague = term.spelling == "in" and not (label.timed or ":" in label.shape)
        averaged = term.meaning in ("time", "epoch_duration_seconds") and terms.is_mean(label)
        return not (joined or vague or averaged)
    if term.meaning in v.SETTINGS:
        longer_name = joined and term.prior < v.BEST
        return not longer_name and _PER_DEVICE.isdisjoint((*before, *label.unit))
    if term.meaning in ("rank", "fold"):
        return not joined and label.whole
    return term.meaning != "stamp" and not (joined and term.prior < 5)


def _loss(label: Label, term: v.Term, *, validation: bool) -> Field:
    """All plain names are one series, so that an epoch's mean follows its last step's loss."""
    prior, rule, series = term.prior, term.rule, label.name
    if prior == v.PINNED:
        series = rule
    elif prior <= v.TERM_OF_LOSS:
        pass
    elif terms.is_joined(label, term):
        prior, rule = v.TERM_OF_LOSS, "term of a loss"
    elif terms.qualifiers(term):
        prior, rule = min(prior, 5), "loss of something"
    else:
        series = "loss" if prior > 5 else term.rule
    return Field(
        label.name, "validation_loss" if validation else "loss", prior, rule, series, validation
    )


def _unknown(label: Label, *, validation: bool) -> Field | None:
    """Any whole number may turn out to be the step. One that opens the line needs no name."""
    name = label.name
    words = v.words(name)
    if label.shape.replace(",", "").isdigit() and not (label.timed or label.has_decimals):
        if not label.gap.strip(" \t[(#|") and not label.exact:
            return _OPENING_NUMBER
        if words and v.NOT_COUNTERS.isdisjoint(words):
            return Field(name, "step", 0, "unknown name", name, validation)
    has_name = any(word.isalpha() and word not in v.PROSE for word in words[-2:])
    return Field(name, validation=validation) if has_name else None


def add_named(draft: Draft, pair: Pair, vocabulary: v.Vocabulary, *, validation: bool) -> None:
    """For a value of a JSON object or a table, whose own name says its phase."""
    said = _phase_of(pair.label.key)
    if said is Trait.TRAINING:
        draft.traits.add(said)
    validation = said is Trait.VALIDATION if said else validation
    add(draft, pair, terms.term_of(pair.label, vocabulary), validation=validation)


@lru_cache(maxsize=4096)
def _phase_of(name: str) -> Trait | None:
    words = v.words(name)
    if not v.VALIDATION.isdisjoint(words):
        return Trait.VALIDATION
    return None if v.TRAINING.isdisjoint(words) else Trait.TRAINING


def field_of_name(name: str, vocabulary: v.Vocabulary) -> Field:
    """What a column or a tag is, before any of its values is known."""
    label = exact_label(name, "0.0")
    validation = _phase_of(name) is Trait.VALIDATION
    return _field(label, terms.term_of(label, vocabulary), validation)[0] or Field(name)
