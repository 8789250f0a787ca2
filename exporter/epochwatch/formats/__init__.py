"""A log's bytes in, events out. Nothing here does I/O or reads a clock.

`framing/` cuts bytes into frames, `records/` finds their numbers, and `progress/` follows those
over time. `knowledge/` holds the tables that they consult. See docs/architecture.md.
"""

from epochwatch.formats.reader import Reader

__all__ = ["Reader"]
