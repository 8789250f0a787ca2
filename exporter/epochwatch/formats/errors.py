"""Tracebacks and alarming lines in, errors out."""

import re
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from epochwatch.events.log import Error, Event, ExitStatus, Origin, SaveFailed
from epochwatch.events.reading import Cause, Failure
from epochwatch.events.text import printable
from epochwatch.formats.knowledge.signatures import SIGNATURES, Signature, Strength
from epochwatch.formats.records.cues import search

_MAX_DETAIL = 200
_REACH = 2000
_AFTERMATH = 200  # This many lines after an error are taken as part of it.
_ANY_EXCEPTION = Signature(Cause.EXCEPTION, Strength.EXCEPTION)
_HEADER = "Traceback (most recent call last)"

# torch.OutOfMemoryError: CUDA out of memory.
_EXCEPTION = re.compile(
    r"""(?:[A-Za-z_]\w*+\.)*+ (?: [A-Z_]\w*(?:Error|Exception) | Exception )
        (?: :?$ | :\ (?!\ *[\d.e-]++%?(?:$|[,|]|\ \W)) )  # Not a score: MeanError: 0.02
    """,
    re.VERBOSE,
)
# StopIteration        queue.Empty        At the end of a traceback, any name is an exception's.
_ANY_CLASS = re.compile(
    r"(?: (?:[A-Za-z_]\w*+\.)++\w++ | [A-Z_][A-Za-z]\w*+ ) (?::\ |:?$)", re.VERBOSE
)
_SOUNDS_BAD = re.compile(
    r"error|exception|fatal|fail|could not|cannot|can't|unable|abort|space left on|quota|what\(\)"
)
# WARNING: out of memory, skipping batch        W0312 14:22:09.301 allocator.cc:246] ...
_HARMLESS = re.compile(
    r"""warn | \bskip | retry | recover | ignor | fall(?:ing)?\ ?back | reduc\w+\ (?:the\ )?batch
      | ^\W*[wi]\d{3,} | :\ [wi]\ [\w/]+/ | \binfo\b | ^\W*[wi]\ [\w/]+/""",
    re.VERBOSE,
)
_NOT_RAISED = ("exception ignored", "logging error ---", "error in atexit")
_CLEANING_UP = ("in _run_finalizers", "in __del__")  # Python only prints what these raise.
_SAVING = re.compile(r", in _?(?:save|savez|save_\w+|checkpoint)$")
_COULD_NOT_SAVE = re.compile(r"(?:could not|couldn't|failed to|unable to|error) (?:while )?sav")
_EXIT_STATUS = re.compile(r"\s*exit status (\d{1,3})")
_find_signatures = search((text, n) for n, each in enumerate(SIGNATURES) for text in each.texts)


class ErrorFinder(msgspec.Struct):
    own: tuple[Signature, ...] = ()
    attentive: bool = False  # Every line matters now, not only the alarming ones.
    _exited: bool = False  # The last line was `exit status N`.
    _erred: int | None = None  # The line of the latest error that no progress has followed.
    _traceback: int | None = None  # The line of the header of one that is open.
    _open: int = 0  # How many are, when processes print theirs at once.
    _not_raised: int = 0  # Exceptions that Python only printed, and whose last line is to come.
    _in_thread: bool = False  # The next exception is a helper thread's.
    _was_in_thread: bool = False  # The last one was.
    _saving: bool = False

    def read(self, frame: str, start: int, glued: int, origin: Origin) -> Iterator[Event]:
        message = frame[glued or start :][:_REACH].rstrip() or frame[start:][:_REACH].rstrip()
        if not message:
            return
        status = _EXIT_STATUS.fullmatch(message.lower())
        if status or self._exited:
            yield ExitStatus(origin, int(status[1]) if status else None)
        self._exited = bool(status)
        if not self._follow_traceback(message, origin.line):
            yield from self._classify(message.strip(), frame[:300].lower(), origin)
        self.attentive = bool(self._traceback or self._not_raised or self._exited)

    def _follow_traceback(self, message: str, line: int) -> bool:
        """Whether a line is only part of a traceback, or says whose the next one is."""
        lowered = message.lower()
        if _HEADER in message:
            self._open = self._open + 1 if self._traceback else 1
            self._traceback = self._traceback or line
        elif self._traceback and message.startswith((" ", "\t", "│", "File ")):
            self._saving |= bool(_SAVING.search(lowered))
            if lowered.endswith(_CLEANING_UP):
                self._not_raised = max(self._not_raised, self._open)
        elif any(text in lowered for text in _NOT_RAISED):
            self._not_raised += 1
        elif "exception in thread" in lowered:
            self._in_thread = True
        elif "the above exception" in lowered:  # A chain goes on in the same thread.
            self._in_thread = self._was_in_thread
        else:
            return False
        return True

    def _classify(self, message: str, context: str, origin: Origin) -> Iterator[Event]:
        lowered, name = message.lower(), message.removeprefix("^C")
        raised = bool(_EXCEPTION.match(name) or (self._traceback and _ANY_CLASS.match(name)))
        if raised and self._not_raised:
            self._not_raised, self._open = self._not_raised - 1, self._open - 1
            self._traceback = self._traceback if self._not_raised else None
            return
        if (raised and self._saving) or _COULD_NOT_SAVE.search(lowered):
            yield SaveFailed(origin)
        in_error = raised or self._sounds_bad(lowered, context, origin.line)
        cued = (SIGNATURES[index] for index in sorted(_find_signatures(lowered)))
        fitting = (s for s in (*self.own, *cued) if in_error or s.alone)
        found = next((each for each in fitting if each.matches(lowered)), raised and _ANY_EXCEPTION)
        if found:
            detail = printable(message, _MAX_DETAIL)
            failure = Failure(found.cause, detail, origin.line, found.strength, found.final)
            yield Error(replace(origin, rule=found.cause), failure, found.cleanup, self._in_thread)
            self._erred, self._was_in_thread = origin.line, self._in_thread
        if raised:
            self._traceback, self._saving, self._in_thread = None, False, False

    def _sounds_bad(self, lowered: str, context: str, line: int) -> bool:
        after_error = self._erred is not None and 0 <= line - self._erred <= _AFTERMATH
        bad = after_error or self._traceback or _SOUNDS_BAD.search(lowered)
        return bool(bad and not _HARMLESS.search(context))

    @property
    def open_traceback(self) -> Error | None:
        """A log may end before the exception's own line, as on a full disk."""
        if not self._traceback or self._not_raised or self._in_thread:
            return None
        failure = Failure(Cause.EXCEPTION, f"{_HEADER}:", self._traceback)
        return Error(Origin(self._traceback, rule="open traceback"), failure, cleanup=True)

    def note_advance(self) -> None:
        """Training goes on, so whatever was being printed is over."""
        self._erred = self._traceback = None
        self._in_thread = self._was_in_thread = self._saving = False
        self._not_raised, self.attentive = 0, self._exited

    @property
    def in_traceback(self) -> bool:
        return self._traceback is not None

    @property
    def calm(self) -> bool:
        return self._erred is None and not self.attentive
