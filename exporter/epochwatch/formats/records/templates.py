"""The cache from a frame's shape to where its values lie.

A shape is a frame with every digit as 0. Most frames of a log share a few shapes, and so their
values lie at the same offsets.
"""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter

from epochwatch.events import Value
from epochwatch.events.reading import Hints
from epochwatch.formats.records.batches import Batch, batch_of
from epochwatch.formats.records.layout import Layout, Span
from epochwatch.formats.records.lines import NOTHING, Analyser, Line, Piece
from epochwatch.formats.records.values import Convert

_CACHE_BYTES = 6 * 2**20
_ENTRY_BYTES = 600
_SLOT_BYTES = 150
# What varies from line to line and changes no meaning.
_SLACK = re.compile(
    r"""  \. 00 (0++)                                # A fraction's later digits.
        | \  (?<=[^ ]\ ) \ {3} (\ ++)                # Padding.
        | 0 (?<=[ ="]0) (0{1,5}+) (?=\.0++(?!\.0))   # A whole part's, short of a Unix time.
        | %\| ([?#0 ]++) (?=\|)                      # A bar's cells.
    """,
    re.VERBOSE,
)
# Outside the cells of a bar, which change with every frame.
_MASKED = re.compile(r"%\|[^|]{0,400}\||% \?{12} (?=0+/)|(?<=[</ ])\?(?=,|it/s)|(\?++)")
_SIGNS = str.maketrans("：，（）【】＝│┃", ":,()[]=||")  # noqa: RUF001
_EMOJI_STYLE = "\N{VARIATION SELECTOR-16}"
_SYMBOL = re.compile(r"[^\w\0-\x7f]|(?![0-9])\d")

Cut = tuple[Layout, Sequence[tuple[slice, Convert]]]


class Template(Value, frozen=True):
    """A `Line`, with the offsets of one shape."""

    line: Line
    cuts: Sequence[Cut] = ()
    stamp: slice | None = None
    rank: slice | None = None
    saved: slice | None = None
    start: int = 0
    glued: int = 0
    batch: Batch | None = None
    packing: str = ""  # The `struct` format that cuts its batch's values from the frame.
    hidden: tuple[slice, ...] = ()  # Where the shape hides what a name needs: é, or the 5 of top5.
    unusual: bool = False  # It needs more than its values read.
    matters: bool = False  # It is unusual, or has values or a time.


_NOTHING = Template(NOTHING)


class Templates(dict[bytes, Template]):
    """For one set of hints, under one table's header. Logs share it."""

    def __init__(self, hints: Hints, header: str | None) -> None:
        self._analyser = Analyser(hints, header)
        self.hides = False  # Some template of it does.
        self._wanted = hints.scalars
        self._lines: dict[str, Line] = {}
        self._revealed: dict[object, Template] = {}

    def __missing__(self, shape: bytes) -> Template:
        text = shape.decode()
        masked = [slice(*m.span()) for m in _MASKED.finditer(text) if m[1]] if "?" in text else []
        template = self[shape] = (
            Template(NOTHING, hidden=tuple(masked)) if masked else self._make(text)
        )
        self.hides |= bool(template.hidden)
        self._count(template, len(text))
        return template

    def reveal(self, template: Template, shape: bytes, frame: str) -> Template:
        """The template for a frame whose shape hides something: first letters, then digits."""
        hidden: tuple[slice, ...] = ()
        key: object = shape
        while template.hidden:
            hidden, key = hidden + template.hidden, (key, itemgetter(*template.hidden)(frame))
            if not (known := self._revealed.get(key)):
                text = _unmasked(shape.decode(), frame, hidden)
                known = self._make(text, with_digits=bool(template.line.statements))
                self._count(known, 2 * len(text))
                self._revealed[key] = known
            template = known
        return template

    def _make(self, text: str, *, with_digits: bool = False) -> Template:
        """Shapes that differ only in slack are analysed once, as their skeleton."""
        slack = [m.span(m.lastindex or 0) for m in _SLACK.finditer(text)] if "0" in text else []
        skeleton = (_without(text, slack) if slack else text).rstrip()
        if not (line := self._lines.get(skeleton)):
            line = self._lines[skeleton] = self._analyser.line(skeleton)
        if line == NOTHING:
            return _NOTHING
        return _template(line, _stretch(slack), len(text), self._wanted, with_digits=with_digits)

    def _count(self, template: Template, length: int) -> None:
        slots = len(template.cuts[0][1]) if template.cuts else 0
        _BUDGET.spend(self, 2 * length + _ENTRY_BYTES + slots * _SLOT_BYTES)

    def forget(self) -> None:
        self.clear()
        self._lines.clear()
        self._revealed.clear()


class _Budget:
    """The room that all caches share. When it runs out, they start afresh."""

    def __init__(self) -> None:
        self._filled: dict[int, Templates] = {}
        self._spent = 0

    def spend(self, cache: Templates, size: int) -> None:
        self._spent += size
        if self._spent > _CACHE_BYTES:
            while self._filled:
                self._filled.popitem()[1].forget()
            self._spent = 0
        self._filled[id(cache)] = cache


_BUDGET = _Budget()
templates_for = lru_cache(maxsize=256)(Templates)


def plain(text: str) -> str:
    """Keeps letters with their marks, and digits, and makes any other sign an ASCII one."""
    return text if text.isascii() else _SYMBOL.sub(_mark_or_blank, text.translate(_SIGNS))


def _mark_or_blank(symbol: re.Match[str]) -> str:
    is_mark = unicodedata.category(symbol[0]).startswith("M") and symbol[0] != _EMOJI_STYLE
    return symbol[0] if is_mark else "?"


def _unmasked(shape: str, frame: str, hidden: tuple[slice, ...]) -> str:
    letters = list(shape)
    for span in hidden:
        letters[span] = plain(frame[span])
    return "".join(letters)


def _without(text: str, spans: list[Span]) -> str:
    kept, at = [], 0
    for start, end in spans:
        kept.append(text[at:start])
        at = end
    return "".join(kept) + text[at:]


def _stretch(slack: list[Span]) -> Callable[[Span], slice]:
    """From a span of the skeleton to that of the text."""
    if not slack:
        return lambda span: slice(*span)
    places, dropped = [], [0]
    for start, end in slack:
        places.append(start - dropped[-1])
        dropped.append(dropped[-1] + end - start)
    return lambda span: slice(
        span[0] + dropped[bisect_right(places, span[0])],
        span[1] + dropped[bisect_right(places, span[1])],
    )


def _template(
    line: Line,
    place: Callable[[Span], slice],
    length: int,
    wanted: tuple[str, ...],
    *,
    with_digits: bool,
) -> Template:
    keys = [slot.key for each in line.statements for slot in each.slots if slot.key]
    if keys and not with_digits:
        return Template(line, hidden=tuple(map(place, keys)))
    cuts = [
        (each.layout, [(place(slot.span), slot.convert) for slot in each.slots])
        for each in line.statements
    ]
    stamp = place(line.stamp.span) if line.stamp else None
    in_block = line.piece and line.piece is not Piece.RULE
    unusual = bool(line.alarming or line.saved or line.header or in_block)
    plain_line = len(cuts) == 1 and not unusual
    batch, packing = batch_of(line, cuts[0][1], stamp, length, wanted) if plain_line else (None, "")
    message = place((line.start, line.glued))
    return Template(
        line=line,
        cuts=cuts,
        stamp=stamp,
        rank=place(line.rank) if line.rank else None,
        saved=place(line.saved) if line.saved else None,
        start=message.start,
        glued=message.stop,
        batch=batch,
        packing=packing,
        unusual=unusual,
        matters=bool(unusual or cuts or stamp),
    )
