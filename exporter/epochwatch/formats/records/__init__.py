"""Frames in, records out: every number of a line, a row or a block, under its name.

The patterns here see a line's shape, in which each digit of a value is 0 and each symbol outside
ASCII is a question mark. So they run once for all the lines of one shape.
"""
