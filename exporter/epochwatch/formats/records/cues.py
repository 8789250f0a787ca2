"""Finds which of many words a line holds."""

import sys
from collections.abc import Callable, Iterable

Search = Callable[[str], set[int]]
Cues = Iterable[tuple[str, int]]  # Each word, with the number that it stands for.


def plain_search(cues: Cues) -> Search:
    """Gives the numbers that the words in a text stand for."""
    listed = list(cues)
    return lambda text: {number for word, number in listed if word in text}


if sys.version_info >= (3, 15):  # ahocorasick-rs has no wheel for it.
    search = plain_search
else:
    from ahocorasick_rs import AhoCorasick, MatchKind

    def search(cues: Cues) -> Search:
        """The same, in one pass."""
        words, numbers = zip(*dict.fromkeys(cues), strict=True)
        automaton = AhoCorasick(words, MatchKind.Standard)

        def find(text: str) -> set[int]:
            hits = automaton.find_matches_as_indexes(text, overlapping=True)
            return {numbers[index] for index, _, _ in hits}

        return find
