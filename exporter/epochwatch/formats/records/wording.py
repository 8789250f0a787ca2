"""Follows the words of a line from left to right: its phase, and what it recalls."""

import re
from functools import lru_cache
from itertools import chain

from epochwatch.events import Value
from epochwatch.formats.knowledge import vocabulary as v
from epochwatch.formats.records.pairs import Label

_NAME = re.compile(r"[\w/@.-]++")
_PHASE = re.compile(r"(?:mode|phase|split|stage|type)\W{1,4}([a-z]+)")  # Phase: val
_LAST_ASIDE = re.compile(r"[(\[]([A-Za-z]+)[)\]]$")  # loss 0.9 (validation)
_SECTIONS = ("set", "epoch", "step", "iter", "inner", "stats")


class _Mention(Value, frozen=True):
    """A word for a phase. `val_loss` is about that one value, and `val loss` about the rest."""

    validation: bool
    opens_section: bool
    is_recalled: bool


class Wording:
    def __init__(self, text: str, *, validation: bool) -> None:
        stated = _PHASE.search(text.lower()) or _LAST_ASIDE.search(text[-20:])
        self.all_validation = validation or bool(stated and stated[1].lower() in v.VALIDATION)
        self.said_validation = self.all_validation
        self.said_training = False
        self.recalling = False  # The rest of the line is about the best result, not the latest.
        self.words: list[str] = []
        self._validating = False

    def is_validation(self, label: Label) -> bool:
        """Reads on to a value."""
        own, (words, mentions, opens_with_best) = None, _read(label)
        self.recalling |= opens_with_best and not self.words
        self.words += words
        for mention in mentions:
            if mention.opens_section:
                self._validating = mention.validation
            else:
                own = mention.validation
            self.said_validation |= mention.validation and not (
                self.recalling or mention.is_recalled
            )
            self.said_training |= not mention.validation
        return self.all_validation or (self._validating if own is None else own)


@lru_cache(maxsize=8192)
def _read(label: Label) -> tuple[tuple[str, ...], tuple[_Mention, ...], bool]:
    """The words before a value, their mentions of a phase, and whether "best" stands first."""
    names = _NAME.findall(label.gap)
    words = tuple(chain.from_iterable(map(v.words, names)))
    mentions = () if v.PHASES.isdisjoint(words) else (_mention(name, label) for name in names)
    return words, tuple(filter(None, mentions)), bool(names) and names[0].lower() == "best"


def _mention(name: str, label: Label) -> _Mention | None:
    words = v.words(name)
    if v.PHASES.isdisjoint(words):
        return None
    # In `train/test loss: 0.2/0.3` the value read is the first.
    validation = not v.VALIDATION.isdisjoint(words) and words[0] not in v.TRAINING
    is_score = name == label.key and "." in label.shape  # val=0.65
    opens = not is_score and (len(words) == 1 or words[-1] in _SECTIONS or words[-1].isdigit())
    return (
        _Mention(validation, opens, words[0] in v.NOT_NOW) if opens or name in label.key else None
    )
