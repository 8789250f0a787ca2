"""Joins the lines of a record that spans several into one line."""

import re

import msgspec

from epochwatch.formats.framing.text import MAX_LINE
from epochwatch.formats.records.lines import Piece
from epochwatch.formats.records.templates import plain

# |    ep_rew_mean     | 21.7     |        │ env_runners/episode_return_mean     22.41 │
_BOX_ROW = re.compile(r"\|(?P<indent>\ +)(?P<name>[^|]*?)\ *(?:\|\ *|\ \ )(?P<value>[^|]*?)\ *\|$")
_ONE_VALUE = re.compile(r"\ *[^\W\d][\w /.()-]{0,80}:\ +[-\d]")
_CLOSING = re.compile(r"\s*\},?\s*$")
_RICH_SOURCE = re.compile(r"\s[\w.-]+\.py:\d+\s*$")
_RICH_INDENT = " " * 18


class Block(msgspec.Struct):
    """The lines held so far."""

    kind: Piece
    line: int  # Its first.
    prefix: str  # The first line's, with its time and rank.
    parts: tuple[str, ...] = ()
    size: int = 0
    section: str = ""  # Such as `rollout/`, above its indented rows.
    depth: int = 0
    complete: bool = False

    def add(self, piece: Piece | None, message: str) -> bool:
        """Whether a line goes on with this block."""
        part = _NEXT_PART[self.kind](self, piece, message) if self.size < MAX_LINE else None
        if part:
            self.parts, self.size = (*self.parts, part), self.size + len(part)
        return part is not None

    @property
    def text(self) -> str:
        separator = " " if self.kind in (Piece.OPENING, Piece.RICH) else " | "
        return self.prefix + separator.join(self.parts)


def _box(block: Block, piece: Piece | None, message: str) -> str | None:
    if piece is not Piece.BOX_ROW or not (row := _BOX_ROW.match(plain(message).rstrip())):
        return None
    if row["name"].endswith("/"):
        block.section = row["name"]
        return ""
    return f"{block.section if len(row['indent']) > 1 else ''}{row['name']}: {row['value']}"


def _titled(block: Block, piece: Piece | None, message: str) -> str | None:
    if not block.parts or _ONE_VALUE.match(message):
        return message.strip()
    return "" if piece is Piece.RULE and "#" not in message else None


def _indented(block: Block, _: Piece | None, message: str) -> str | None:
    return message.strip() if message.startswith("  ") or not block.parts else None


def _json(block: Block, piece: Piece | None, message: str) -> str | None:
    """An object in a list is a record of its own, so it ends the one around it."""
    text = message.strip()
    if block.parts and (piece is Piece.OPENING or not (text[:1] in "\"'}]" or message[0] == " ")):
        return None
    block.depth += text.endswith("{") - bool(_CLOSING.match(text))
    block.complete = not block.depth
    return "}" if block.complete else text


def _rich(block: Block, piece: Piece | None, message: str) -> str | None:
    if not block.parts:
        return _RICH_SOURCE.sub("", message).strip()
    return message.strip() if message.startswith(_RICH_INDENT) and piece is None else None


_NEXT_PART = {
    Piece.BOX_ROW: _box,
    Piece.TITLE: _titled,
    Piece.HEADING: _indented,
    Piece.OPENING: _json,
    Piece.RICH: _rich,
}
