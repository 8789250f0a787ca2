"""A run's several logs make one reading."""

import math

import pytest

from epochwatch.events.reading import Reading
from epochwatch.runs.merge import MERGES
from tests.runs.world import World

FOLDER = (("run", "exp1"),)
NO_SPACE = "could not save checkpoint: No space left on device\n"


def world_of(*paths):
    world = World()
    trainer = world.trainer()
    for path in paths:
        world.find("", path, trainer, captures=FOLDER)
    return world


def test_every_value_has_one_stated_merge():
    merged = [name for _, _, names in MERGES for name in names.split()]
    assert sorted(merged) == sorted(Reading.__struct_fields__)


@pytest.mark.parametrize("bad", [0, 1])
def test_a_nan_in_any_ranks_file_shows_until_that_rank_recovers(bad):
    paths = ["/jobs/rank0.log", "/jobs/rank1.log"]
    world = world_of(*paths)
    for rank, path in enumerate(paths):
        world.write(f"step 1 loss {'nan' if rank == bad else 0.5}\n", path)
    world.write("step 2 loss 0.5\n", paths[1 - bad])
    assert world.run.reading.non_finite_loss
    world.write("step 2 loss 0.5\n", paths[bad])
    assert not world.run.reading.non_finite_loss


@pytest.mark.parametrize("tags", [("[rank0]: ", "[rank1]: "), ("", "")])
def test_a_nan_shows_though_another_rank_prints_after_it(tags):
    world = World()
    world.start(f"{tags[1]}step 1 loss nan\n{tags[0]}step 1 loss 0.5\n")
    assert world.run.reading.non_finite_loss
    world.write(f"{tags[1]}step 2 loss 0.4\n{tags[0]}step 2 loss 0.4\n")
    assert not world.run.reading.non_finite_loss


def test_counts_add_up_and_every_files_saves_are_known():
    world = world_of("/jobs/out", "/jobs/err")
    world.write("step 1 loss 0.5\n" + NO_SPACE + "step 2 loss 0.5\nsaved ck/a.pt\n", "/jobs/out")
    assert world.run.save_failed is None
    world.write("saved ck/b.pt\n" + NO_SPACE, "/jobs/err")
    reading = world.run.reading
    assert (reading.saves, reading.save_errors, world.run.save_failed) == (2, 2, world.now)
    assert reading.saved_paths == ("ck/a.pt", "ck/b.pt")


def test_scalars_come_from_every_file():
    world = world_of("/jobs/out", "/jobs/metrics.csv")
    world.write("step 1 loss 0.5 acc 0.1\n", "/jobs/out")
    world.write("step,acc,f1\n1,0.2,0.3\n", "/jobs/metrics.csv")
    assert dict(world.run.reading.scalars) == {"loss": 0.5, "acc": 0.1, "f1": 0.3}
    assert [curve.name for curve in world.fleet.curves("exp1")] == ["acc", "f1", "loss"]


@pytest.mark.parametrize(
    ("line", "path"),
    [
        ("[rank{rank}]: step {step} loss 0.5\n", "/jobs/out"),
        ('{{"rank": {rank}, "step": {step}, "loss": 0.5}}\n', "/jobs/out"),
        ("Step: {step}, Rank: {rank}, loss = 0.5\n", "/jobs/out"),
        ("step {step} loss 0.5\n", "/jobs/rank{rank}.log"),
        ("step {step} loss 0.5\n", "/jobs/attempt_0/{rank}/stdout.log"),
    ],
)
def test_each_rank_has_its_position_and_its_pace(line, path):
    world = world_of(*{path.format(rank=rank): None for rank in (0, 1)})
    for n in range(1, 7):
        world.write(line.format(rank=0, step=20 * n), path.format(rank=0), after=10)
        world.write(line.format(rank=1, step=5 * n), path.format(rank=1), after=0)
    ranks = sorted((r.name, r.step, r.steps_per_second) for r in world.run.reading.ranks)
    assert ranks == [("0", 120, pytest.approx(2)), ("1", 30, pytest.approx(0.5))]
    assert (world.run.reading.step, world.run.restarts) == (120, 0)
    assert math.isfinite(world.run.reading.loss)
