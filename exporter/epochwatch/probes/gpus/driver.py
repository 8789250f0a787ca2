"""Asks NVIDIA's driver through a process of its own.

A library that is loaded refuses a driver of another version, and only a new process is sure to
load the new library. A crash in the library also ends that process alone.
"""

import ctypes
import subprocess
import sys
import time
from contextlib import suppress
from queue import SimpleQueue

import msgspec

from epochwatch.probes.gpus.answers import Answer, Obstacle, Unavailable

_DECODER: msgspec.json.Decoder[Answer] = msgspec.json.Decoder(Answer)


class Retry:
    """Looks again soon at first, and then once a minute."""

    def __init__(self) -> None:
        self._pause = 1.0
        self._at = 0.0

    def due(self) -> bool:
        return time.monotonic() >= self._at

    def postpone(self, at_least: float = 0) -> None:
        pause = min(max(self._pause, at_least), 60.0)
        self._at, self._pause = time.monotonic() + pause, 2 * pause


class Driver:
    """Any method may hang. An answer that comes late still arrives, since it may hold an Xid."""

    def __init__(self) -> None:
        self.answers: SimpleQueue[Answer] = SimpleQueue()
        self._process: subprocess.Popen[bytes] | None = None
        self._retry = Retry()

    def ask(self) -> None:
        if not self._retry.due():
            return
        answer = self._exchange()
        self.answers.put(answer)
        if isinstance(answer, Unavailable):
            self._retry.postpone()
            self.close()
        else:
            self._retry = Retry()

    def close(self) -> None:
        """An open library would keep an administrator from resetting a GPU, or the driver."""
        process, self._process = self._process, None
        if process:
            process.communicate()

    def _exchange(self) -> Answer:
        if not self._process:
            try:
                # It spares a machine with no GPU the start of a process.
                ctypes.CDLL("libnvidia-ml.so.1")
            except OSError as error:
                return Unavailable(Obstacle.NO_LIBRARY, str(error))
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __package__],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # Out of reach of a Ctrl-C.
            )
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None
        assert replies is not None
        with suppress(BrokenPipeError):
            requests.write(b"\n")
            requests.flush()
        if line := replies.readline():
            return _DECODER.decode(line)
        return Unavailable(Obstacle.BROKEN, f"its process ended with status {self._process.wait()}")
