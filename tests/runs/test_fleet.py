import pytest

from epochwatch.events.files import Chunk, Found, Unreadable
from epochwatch.events.machine import Bound
from epochwatch.events.settings import LogSettings
from epochwatch.formats.progress.tracker import Tracker
from epochwatch.formats.records.lines import Analyser
from epochwatch.runs.values import LogValues
from tests.runs.world import GPU_OOM, LOG, PLANNED, World

ERR = "/jobs/train.err"
CAPTURES = (("user", "ada"), ("run", "exp1"))


@pytest.mark.parametrize(
    ("name", "captures", "job", "expected"),
    [
        ("resnet", CAPTURES, "7", "resnet"),
        (None, CAPTURES, "7", "ada/exp1"),
        (None, (), "7", "slurm/7"),
        (None, (), None, "gpu7:/jobs/train.log"),
    ],
)
def test_a_run_takes_the_first_name_that_it_has(name, captures, job, expected):
    world = World(log_settings=LogSettings(name))
    world.find(PLANNED, trainer=world.trainer(slurm_job_id=job), captures=captures)
    assert list(world.runs) == [expected]


def test_labels_come_from_the_process_the_path_the_captures_and_the_config():
    world = World(log_settings=LogSettings(labels=(("team", "vision"),)))
    path = "/var/log/pods/ml_net-0_6f1c/main/0.log"
    world.find(PLANNED, path, world.trainer(user="root", slurm_job_id="7"), captures=CAPTURES)
    assert dict(world.run.labels) == {
        "host": "gpu7",
        "user": "ada",
        "slurm_job_id": "7",
        "run_namespace": "ml",
        "run_pod": "net-0",
        "run_container": "main",
        "team": "vision",
    }


def test_files_that_share_a_trainer_are_one_run_named_after_its_stdout():
    world = World()
    trainer = world.trainer(stdout=LOG)
    world.find("", ERR, trainer)
    world.find("", LOG, trainer)
    world.write(GPU_OOM, ERR)
    world.write(PLANNED, LOG, after=0.1)
    world.die(trainer, 1)
    assert (world.run.run, world.verdict) == (f"gpu7:{LOG}", "failed gpu_oom")
    assert world.run.reading.step == 1


def test_later_progress_in_stdout_clears_an_error_in_stderr():
    world = World()
    world.find(PLANNED, LOG, captures=CAPTURES)
    world.find(GPU_OOM, ERR, captures=CAPTURES)
    assert world.run.pending_error.cause == "gpu_oom"
    world.write("Epoch 1/9 step 2/4 loss 0.8\n", after=20)
    assert world.run.pending_error is None


def test_a_name_never_changes_when_a_writer_turns_up():
    world = World()
    world.find(PLANNED)
    world.send(Bound(LOG, world.trainer(stdout=ERR)))
    assert list(world.runs) == [f"gpu7:{LOG}"]


def test_another_slurm_job_on_the_same_file_is_another_run():
    world = World()
    world.die(world.start(slurm_job_id="7"), 1)
    world.send(Bound(LOG, world.trainer(slurm_job_id="8")))
    assert (world.run.run, world.verdict) == ("slurm/8", "running")


def test_a_file_with_no_progress_is_ignored_with_its_reason():
    world = World()
    world.find("shopping list\n")
    ((path, reason),) = world.fleet.overview().ignored
    assert (world.runs, path) == ({}, LOG)
    assert "neither progress nor a failure" in reason


def test_an_unreadable_log_with_a_live_trainer_is_a_run_with_a_blind_spot():
    world = World()
    world.send(
        Found(LOG, None, (), world.now, True),
        Unreadable(LOG, "Permission denied"),
        Bound(LOG, world.trainer()),
    )
    (blind_spot,) = world.run.blind_spots
    assert blind_spot.startswith(f"{LOG} cannot be read: Permission denied. Run epochwatch as")


def test_output_is_buffered_only_until_it_is_seen_to_flush():
    world = World()
    world.start(PLANNED + "x" * 8000 + "\n", buffered=True)
    assert world.run.buffered
    world.write("Epoch 1/9 step 2/4 loss 0.8\n")
    assert not world.run.buffered


def test_no_verdict_is_given_on_half_a_backlog():
    world = World()
    world.send(
        Found(LOG, None, (), world.now, True),
        Chunk(LOG, (PLANNED + GPU_OOM).encode(), world.now, True),
        Bound(LOG, None),
    )
    world.wait(60)
    assert all(run.state == "running" for run in world.runs.values())
    world.write("Epoch 1/9 step 2/4 loss 0.8\n")
    assert (world.verdict, world.run.pending_error) == ("running", None)


def test_runs_past_the_limit_are_refused_counted_and_listed():
    world = World(max_runs=2)
    for n in range(3):
        world.find(PLANNED, f"/jobs/{n}.log")
    world.write(PLANNED, "/jobs/2.log")
    overview = world.fleet.overview()
    assert (len(overview.runs), dict(overview.refusals)["runs"]) == (2, 1)
    assert overview.ignored == (("/jobs/2.log", "there are already 2 runs, which is the limit"),)


def test_a_name_that_is_not_utf8_becomes_text():
    world = World()
    world.find(PLANNED, "/jobs/caf\udce9\x1b.log")
    assert world.run.run == r"gpu7:/jobs/caf\udce9\x1b.log"


@pytest.mark.parametrize(
    ("stage", "method"), [(Analyser, "line"), (Tracker, "read"), (LogValues, "add")]
)
def test_a_fault_in_the_reader_costs_one_record_and_is_logged_once(monkeypatch, stage, method):
    original = getattr(stage, method)

    def poisoned(self, subject, *rest):
        if "poison" in repr((subject, getattr(getattr(subject, "layout", None), "fields", ""))):
            raise TypeError("bad")
        return original(self, subject, *rest)

    monkeypatch.setattr(stage, method, poisoned)
    world = World()
    bad = f"{stage.__name__} poison 0.5\n"
    world.start(f"step 1 loss 0.5\n{bad}step 2 loss 0.4\n{bad}step 3 loss 0.3\n")
    assert (world.run.reading.step, world.run.logs[0].problem) == (3, None)
    assert world.fleet.overview().reader_errors == 2
    assert any("failed on 2 of the records" in spot for spot in world.run.blind_spots)
    [(path, fault)] = world.fleet.faults.take_unlogged()
    assert (path, fault.origin.line, fault.error.args) == (LOG, 2, ("bad",))
    world.write(bad)
    assert world.fleet.faults.take_unlogged() == []
