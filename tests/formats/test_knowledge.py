"""Each row of the tables of knowledge does what its own examples say."""

import pytest

from epochwatch.formats.knowledge import vocabulary
from epochwatch.formats.knowledge.frameworks import RULES
from epochwatch.formats.knowledge.remarks import REMARKS
from epochwatch.formats.records.templates import plain

ALL_RULES = {rule.id: rule for rule in (*REMARKS, *RULES)}
DIGITS = str.maketrans("123456789", "000000000")


def fires(rule, line):
    shape = plain(line).translate(DIGITS)
    return any(cue in shape.lower() for cue in rule.cues) and bool(rule.pattern.search(shape))


@pytest.mark.parametrize("rule", ALL_RULES.values(), ids=ALL_RULES)
def test_a_rule_matches_its_example_and_not_its_near_miss(rule):
    assert fires(rule, rule.matches)
    assert not fires(rule, rule.never)


def test_no_two_rules_share_an_id():
    assert len(ALL_RULES) == len(REMARKS) + len(RULES)


@pytest.mark.parametrize("row", vocabulary.ROWS, ids=lambda row: row.id)
def test_every_spelling_is_noticed_and_has_its_rows_meaning(row):
    known = vocabulary.vocabulary_with(())
    for spelling in row.spellings.split(","):
        assert known.is_in(spelling), spelling
        assert known.look_up(vocabulary.words(spelling)).meaning == row.meaning, spelling
