"""Readings against the truth, over mixes of the ways in which trainers print."""

import random

import pytest

from epochwatch.runs.digest import Digest
from tests.formats import simulator
from tests.formats.corpus import no_faults
from tests.formats.simulator import EPOCHS, STEPS, STYLES, Script, Trainer

MIXES = 8  # For each style and mishap.


def scripts(style, mishap):
    choose = random.Random(style + mishap).choice
    others = (simulator.EVALUATIONS, simulator.PREAMBLES, simulator.RANKS, (1, 5, 7), *[(0, 1)] * 3)
    return [Script(style, *(choose(list(each)) for each in others), mishap) for _ in range(MIXES)]


def follow(script):
    """Checks the reading after each line of a step, and returns the last."""
    digest, before = Digest(None, no_faults), None
    for truth in Trainer(script).run():
        digest.feed(truth.text.encode())
        reading = digest.reading("still")
        # Until its first epoch ends, a log may not have shown what its counters count.
        if truth.step is not None and truth.epoch > script.first_epoch:
            where = (script, truth)
            assert reading.step == truth.step, where
            assert truth.loss in (None, reading.loss), where
            assert reading.epoch == truth.epoch or not STYLES[script.style].names_epoch_first, where
            assert reading.advances > before.advances or reading.restarts > before.restarts, where
            assert not reading.finished or truth.epoch == script.first_epoch + EPOCHS - 1, where
        before = reading
    return digest.reading("final")


@pytest.mark.parametrize("mishap", ["none", "short", "crash"])
@pytest.mark.parametrize("style", STYLES)
def test_a_run_reads_as_it_went(style, mishap):
    for script in scripts(style, mishap):
        reading, first = follow(script), script.first_epoch
        assert (reading.restarts, reading.error) == (mishap == "crash", None), script
        short = [epoch.number for epoch in reading.epochs if epoch.short]
        assert short == ([first + 3] if mishap == "short" else []), script
        # The last epoch may have no line that shows its end.
        numbers = [epoch.number for epoch in reading.epochs if epoch.number < first + EPOCHS - 1]
        assert numbers == list(range(first, first + EPOCHS - 1)), script
        assert reading.validation_loss == (None if script.evaluation == "none" else 7.5), script
        if mishap == "none" and script.preamble != "a bare bar":
            assert 0 <= EPOCHS * STEPS - reading.steps_total <= EPOCHS * script.stride, script
