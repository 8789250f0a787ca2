"""What a number means, by its key and its unit."""

import re
from collections.abc import Callable
from functools import lru_cache

from msgspec.structs import replace

from epochwatch.formats.knowledge import vocabulary as v
from epochwatch.formats.records import values
from epochwatch.formats.records.pairs import Label

BARE_COUNTER = v.Term("step", 3, "n/N", "n/N")
_EPOCH_DURATION = v.Term("epoch_duration_seconds", v.BEST, "unit of time")
_NO_MEANING = v.Term("", 0, "")
_MEANS = frozenset(("avg", "average", "mean"))
_STEP_WORDS = (("batches",), ("steps",), ("iterations",))
_BRACKETS = re.compile(r" ?[(\[][^()\[\]]*[)\]]$")


@lru_cache(maxsize=8192)
def term_of(label: Label, vocabulary: v.Vocabulary) -> v.Term | None:
    key = v.words(_BRACKETS.sub("", label.key) if label.aside and label.exact else label.key)
    term = vocabulary.look_up(key) if key else None
    if term and term.prior == v.PINNED:
        return term
    if not (label.unit or label.has_total or label.aside or label.timed):
        return term
    for rule in _RULES:
        if found := rule(label, key, term or _NO_MEANING, vocabulary):
            return found if found.meaning else None
    return term


def _rate(label: Label, key: tuple[str, ...], term: v.Term, known: v.Vocabulary) -> v.Term | None:
    """18.3 samples/sec, 12 s/epoch, 408.3/s, or speed(iter/s): 0.14"""
    unit = label.unit if "per" in label.unit else v.words(label.aside.replace("/", " per "))
    if "per" not in unit:
        return None
    if unit[0] in values.UNIT_SECONDS and unit[1:] == ("per", "epoch"):
        return _EPOCH_DURATION
    if unit == ("per", "s") and not key:
        return v.Term("samples_per_second", 5, "unit")
    by_unit = known.look_up(unit)
    if by_unit and by_unit.meaning in (*v.RATES, "seconds_per_step"):
        return v.Term(by_unit.meaning, v.BEST, "unit", before=key[-1:])
    return _NO_MEANING if unit[-1] in ("s", "sec") and term.meaning not in v.RATES else None


def _duration(label: Label, key: tuple[str, ...], term: v.Term, _: v.Vocabulary) -> v.Term | None:
    """(12.5s), cost 3 s, or Time taken for 1 epoch 12.5 sec"""
    if not label.timed or term.meaning in v.DURATIONS:
        return None
    if not key or term.spelling == "cost":
        return v.Term("time", 5, "unit of time")
    if term.meaning == "epoch" and not label.has_total:
        return _EPOCH_DURATION if _MEANS.isdisjoint(key) else _NO_MEANING
    return None if label.has_total else _NO_MEANING


def _length(label: Label, key: tuple[str, ...], term: v.Term, _: v.Vocabulary) -> v.Term | None:
    """Training for 300 epochs, or 1 epoch = 20 batches"""
    if label.unit == ("epochs",) and key[-1:] == ("for",):
        begins = not v.TRAINING.isdisjoint(key) and v.NOT_NOW.isdisjoint(set(key) - {"start"})
        return v.Term("planned_epochs", 4, "for N epochs") if begins else _NO_MEANING
    of_epoch = term.meaning == "epoch" and "=" in label.gap and label.unit in _STEP_WORDS
    return _NO_MEANING if of_epoch else None


def _name_after(
    label: Label, key: tuple[str, ...], _: v.Term, known: v.Vocabulary
) -> v.Term | None:
    """`2/10 epochs`, `3 epoch` and `第3轮` are positions, but `10 epochs` is a length."""
    if label.key and key[-1:] != ("第",):
        return None
    name = "".join(label.unit)
    term = known.look_up(
        (name.removesuffix("s") if label.has_total and name == "epochs" else name,)
    )
    return term if term and term.meaning in v.POSITIONS else None


def _share(label: Label, key: tuple[str, ...], term: v.Term, _: v.Vocabulary) -> v.Term | None:
    """[10/100], Train 10/100, or Epochs: 2/5"""
    if not label.has_total:
        return None
    if term.meaning == "planned_epochs":
        return replace(term, meaning="epoch")
    unnamed = v.TRAINING.issuperset(key) or v.VALIDATION.issuperset(key) or key[-1] == "progress"
    return BARE_COUNTER if unnamed and label.whole else None


_Rule = Callable[[Label, tuple[str, ...], v.Term, v.Vocabulary], v.Term | None]
_RULES: tuple[_Rule, ...] = (_rate, _duration, _length, _name_after, _share)


@lru_cache(maxsize=4096)
def qualifiers(term: v.Term) -> tuple[str, ...]:
    """The words before a spelling that say whose it is, such as `box` and `best`."""
    return tuple(word for word in v.without_phase(term.before) if word not in v.FILLERS)


def is_joined(label: Label, term: v.Term) -> bool:
    """Whether its spelling is only the end of a longer name, as in `box_loss` and `data_time`."""
    if not (before := qualifiers(term)):
        return False
    name = label.key if label.exact else label.key.rpartition(" ")[2]
    return before[-1] in v.words(name.rpartition("/")[2])


def is_mean(label: Label) -> bool:
    return not _MEANS.isdisjoint(v.words(label.key))


def seconds(label: Label, term: v.Term) -> values.Convert:
    """Reads a duration in its unit, which may follow it or be part of its key."""
    convert = values.number(label.shape)
    if ":" in label.shape or label.shape[-1].isalpha():
        return convert
    unit = (label.unit or v.words(label.aside) or term.spelling.split())[:1]
    return values.scaled(convert, values.UNIT_SECONDS.get("".join(unit), 1))
