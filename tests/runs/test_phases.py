"""Where a run's time goes."""

from datetime import UTC, datetime

import pytest

from epochwatch.events.machine import Bound
from tests.runs.world import GPU_OOM, LOG, World

# Each line, with the seconds before it and the phase after it.
STORY = [
    (0, "Namespace(epochs=2)", "starting"),
    (30, "Epoch 1/2 step 1/3 loss 0.9", "training"),
    (10, "Epoch 1/2 step 2/3 loss 0.8", "training"),
    (10, "Epoch 1/2 step 3/3 loss 0.7", "training"),
    (0, "Running validation...", "evaluating"),
    (25, "val loss 0.8", "evaluating"),
    (0, "Saving checkpoint to ck/1.pt", "saving"),
    (18, "Epoch 2/2 step 1/3 loss 0.6", "training"),
    (10, "Epoch 2/2 step 2/3 loss 0.5", "training"),
]
SECONDS = {"starting": 30, "training": 40, "evaluating": 25, "saving": 8}


def dated(line, at):
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%d %H:%M:%S} {line}\n"


def seconds(world):
    return {phase: round(amount) for phase, amount in world.run.phase_seconds if amount}


@pytest.mark.parametrize("stamp", [dated, lambda line, _: line + "\n"], ids=["dated", "by arrival"])
def test_each_phase_gets_its_time(stamp):
    world = World()
    world.start("")
    for wait, line, phase in STORY:
        world.write(stamp(line, world.now + wait), after=wait)
        assert world.run.reading.phase == phase, line
    assert seconds(world) == SECONDS


def test_a_dated_log_that_was_there_at_first_tells_its_phases_too():
    at, text = 10**6, ""
    for wait, line, _ in STORY:
        text += dated(line, at := at + wait)
    world = World()
    world.find(text, trainer=world.trainer(), age=1)
    assert seconds(world) == SECONDS


def test_a_score_after_an_epoch_shows_that_the_silence_was_its_evaluation():
    world = World()
    world.start("Epoch 1 step 1/2 loss 0.9\n")
    world.write("Epoch 1 step 2/2 loss 0.8\n", after=10)
    world.write("val loss 0.9\n", after=60)
    assert seconds(world) == {"training": 10, "evaluating": 60}


@pytest.mark.parametrize("path", [LOG, "/jobs/retry.log"])
@pytest.mark.parametrize("resumed_at", [1, 3])
def test_the_time_between_attempts_is_down(path, resumed_at):
    world, folder = World(), (("run", "exp1"),)
    world.find("", LOG, first := world.trainer(), captures=folder)
    world.write("step 1 loss 0.9\n")
    world.write("step 2 loss 0.9\n" + GPU_OOM, after=10)
    world.die(first, 1)
    world.wait(597)
    if path == LOG:
        world.send(Bound(LOG, world.trainer()))
    else:
        world.find("", path, world.trainer(), captures=folder)
    world.write(f"step {resumed_at} loss 0.9\n", path, after=0)
    world.write(f"step {resumed_at + 1} loss 0.9\n", path, after=10)
    assert seconds(world) == {"training": 20, "down": 600}
