"""The exceptions that logs have brought out in the reader."""

from traceback import walk_tb

from epochwatch.events.log import Fault


class Faults:
    """Each is counted. The first from each place in the code waits to be logged."""

    def __init__(self) -> None:
        self.count = 0
        self._places: set[object] = set()
        self._unlogged: list[tuple[str, Fault]] = []

    def add(self, path: str, fault: Fault) -> None:
        self.count += 1
        frames = [(frame.f_code, line) for frame, line in walk_tb(fault.error.__traceback__)]
        if (place := (type(fault.error), *frames[-1:])) not in self._places:
            self._places.add(place)
            self._unlogged.append((path, fault))

    def take_unlogged(self) -> list[tuple[str, Fault]]:
        unlogged, self._unlogged = self._unlogged, []
        return unlogged
