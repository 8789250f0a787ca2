"""A piece of text as frames, each with its shape."""

from itertools import accumulate
from struct import Struct

_FEW_LINES = 32
_SHAPES = bytes.maketrans(b"123456789\r", b"000000000\n")


def shape_of(text: str) -> bytes:
    """Each digit becomes 0, and each character outside ASCII one question mark."""
    return text.encode("ascii", "replace").translate(_SHAPES)


class Frames:
    """Offsets are the same in a frame and in its shape."""

    def __init__(self, text: str, lines_before: int) -> None:
        narrow = text.encode("ascii", "replace")
        redraws = b"\r" in narrow
        self.lines = narrow.count(b"\n") if redraws else 0
        if self.lines and b"\r\n" in narrow:
            text, narrow = text.replace("\r\n", "\n"), narrow.replace(b"\r\n", b"\n")
        # Where each frame of a bar has a line of its own, empty frames would keep them apart.
        if self.lines > _FEW_LINES and b"\n\r" in narrow:
            text, narrow = text.replace("\n\r", "\n"), narrow.replace(b"\n\r", b"\n")
        self.shapes = narrow.translate(_SHAPES).split(b"\n")
        del self.shapes[-1]  # The text ends with a terminator.
        self.lines = self.lines if redraws else len(self.shapes)
        self._text, self._narrow = text, narrow
        self._lengths = list(accumulate(map(len, self.shapes), initial=0))  # Of the frames before.
        self._first_line = self._line = lines_before + 1
        self._offset = 0

    def text(self, index: int) -> str:
        lengths = self._lengths
        return self._text[lengths[index] + index : lengths[index + 1] + index]

    def line(self, index: int) -> int:
        """The number of a frame's line. Frames are asked for in order."""
        if self.lines == len(self.shapes):
            return self._first_line + index
        start = self._lengths[index] + index
        if self._narrow.find(b"\n", self._offset, start) >= 0:  # Far quicker than counting none.
            self._line += self._narrow.count(b"\n", self._offset, start)
        self._offset = start
        return self._line

    def unpack(self, index: int, format: str) -> tuple[bytes, ...]:
        """Cuts many frames at once, from this one on, by a `struct` format."""
        return Struct(format).unpack_from(self._narrow, self._lengths[index] + index)
