"""Finds which of many words a line holds."""

import sys
from collections.abc import Callable

Search = Callable[[str], set[int]]


def plain_search(names: dict[str, set[int]]) -> Search:
    """Gives the numbers that the words in a text stand for."""
    return lambda text: {name for word in names if word in text for name in names[word]}


if sys.version_info >= (3, 15):  # ahocorasick-rs has no wheel for it.
    search = plain_search
else:
    from ahocorasick_rs import AhoCorasick, MatchKind

    def search(names: dict[str, set[int]]) -> Search:
        """The same, in one pass."""
        automaton, by_index = AhoCorasick(list(names), MatchKind.Standard), list(names.values())

        def find(text: str) -> set[int]:
            hits = automaton.find_matches_as_indexes(text, overlapping=True)
            return {name for index, _, _ in hits for name in by_index[index]}

        return find
