"""Takes a program's output out of the records that a container runtime wraps it in."""

import re
from collections.abc import Callable
from typing import NamedTuple

import msgspec

# 2026-03-12T14:22:09.301234567Z stderr F Epoch 1: ...
_CRI = re.compile(
    r"""(?P<time> \d{4}-\d\d-\d\dT [\d:.]+ (?:Z|[+-]\d\d:\d\d) )
        \ (?P<stream>stdout|stderr) \ (?P<tag>[FP]) \ ?""",
    re.VERBOSE,
)


class Output(NamedTuple):
    text: str
    time: str = ""
    is_stderr: bool = False


Unwrap = Callable[[str], Output]


# {"log":"Epoch 1: ...\n","stream":"stderr","time":"2026-03-12T14:22:09.301234567Z"}
class _DockerRecord(msgspec.Struct):
    log: str
    stream: str
    time: str


_DOCKER = msgspec.json.Decoder(_DockerRecord)


def unwrapper(head: str) -> Unwrap | None:
    """The function for this log's records."""
    if head.startswith('{"log":"'):
        return _docker
    return _cri if _CRI.match(head) else None


def _docker(record: str) -> Output:
    try:
        fields = _DOCKER.decode(record)
    except (msgspec.DecodeError, RecursionError):
        return Output(record + "\n")
    return Output(fields.log, fields.time, fields.stream == "stderr")


def _cri(record: str) -> Output:
    if not (match := _CRI.match(record)):
        return Output(record + "\n")
    text = record[match.end() :] + ("\n" if match["tag"] == "F" else "")
    return Output(text, match["time"], match["stream"] == "stderr")
