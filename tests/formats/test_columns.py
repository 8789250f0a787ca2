from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from epochwatch.formats.records import values
from epochwatch.formats.records.batches import read_column


def assert_read_as_one_by_one(convert, texts):
    found = read_column(convert, [text.encode() for text in texts])
    assert repr(found) == repr([convert(text) for text in texts])


@settings(derandomize=True)
@given(
    st.datetimes(datetime(1971, 1, 1), datetime(2200, 1, 1)),
    st.lists(st.timedeltas(timedelta(0), timedelta(minutes=3)), min_size=1),
    st.sampled_from(["%Y-%m-%d %H:%M:%S,%f", "%Y/%m/%dT%H:%M:%S.%f000", "%Y.%m.%d_%H:%M:%S"]),
    st.sampled_from([19, 21, 23, 26, 29]),
)
def test_a_column_of_dates_is_exact(start, delays, style, length):
    texts = [(start + delay).strftime(style)[:length] for delay in sorted(delays)]
    assert_read_as_one_by_one(values.date, texts)


@pytest.mark.parametrize("texts", [["1", "2.5", "3e-05"], ["007", "8"], ["nan", "1."], ["1e999"]])
def test_a_column_of_numbers_is_exact(texts):
    assert_read_as_one_by_one(float, texts)


def test_a_second_that_no_minute_has_is_refused():
    with pytest.raises(ValueError, match="second"):
        read_column(values.date, [b"2026-03-12 14:22:61", b"2026-03-12 14:23:00"])
