"""Real frameworks train while `serve` watches. Run by `make test-frameworks`."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.formats.corpus import read
from tests.rig import REPOSITORY, wait_until

pytestmark = pytest.mark.frameworks

PYTHON = os.environ.get("TRAINING_PYTHON", REPOSITORY / ".tools/training/bin/python")
SCRIPT = Path(__file__).with_name("train.py")
REWARDS_SCRIPT = Path(__file__).with_name("train_with_rewards.py")
LAST_SCALAR = """
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
import sys
events = EventFileLoader(sys.argv[1]).Load()
*_, (step, last) = ((e.step, v) for e in events for v in e.summary.value if "Loss" in v.tag)
print(step, last.tensor.float_val[0])
"""


@pytest.mark.parametrize(
    ("framework", "epoch", "step"),
    [("tqdm", 3, 20), ("lightning", 2, 20), ("transformers", 3, 60), ("keras", 3, 20)],
)
def test_the_metrics_match_what_really_happened(rig, framework, epoch, step):
    config = rig.directory / "config.yml"
    config.write_text(f"logs: [{{pattern: {rig.directory}/train.log, batch_size: 8}}]")
    exporter = rig.exporter("--config.file", config)
    environment = os.environ | {"KERAS_BACKEND": "torch", "PYTHONUNBUFFERED": "1"}
    rig.spawn(
        [PYTHON, SCRIPT, framework], rig.directory / "train.log", cwd=rig.directory, env=environment
    )

    wait_until(lambda: 0 < (exporter.value("epochwatch_steps_total") or 0) < 60, timeout=200)
    assert exporter.value("epochwatch_trainer_alive") == 1
    wait_until(lambda: list(exporter.states().values()) == ["finished"])

    truth = json.loads((rig.directory / "truth.json").read_text())
    duration = truth["ends"][-1] - truth["ends"][-2]
    expected = {
        "epoch": epoch,
        "step": step,
        "steps_total": 60,
        "samples_total": 480,
        "epoch_steps": 20,
        "epoch_samples": 160,
        "loss": pytest.approx(truth["loss"], rel=0.01, abs=0.001),
        "epoch_duration_seconds": pytest.approx(duration, abs=1),
        "samples_per_second": pytest.approx(160 / duration, rel=0.25),
        "short_epoch": None,
    }
    assert {name: exporter.value(f"epochwatch_{name}") for name in expected} == expected


def watch_training(rig, trainer, steps):
    """Sees the run under way, and returns the exporter and the truth once the trainer has left."""
    log = rig.directory / "train.log"
    exporter = rig.exporter(log)
    environment = {"HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1", "PYTHONUNBUFFERED": "1"}
    child = rig.spawn([PYTHON, REWARDS_SCRIPT, trainer], log, cwd=rig.directory, env=environment)

    def under_way():
        return 0 < (exporter.value("epochwatch_step") or 0) < steps

    wait_until(lambda: under_way() or child.process.poll() is not None, timeout=200)
    assert child.process.poll() is None, f"no step was seen while it ran:\n{child.output()}"
    assert exporter.value("epochwatch_trainer_alive") == 1
    assert child.process.wait(60) == 0, child.output()
    wait_until(lambda: exporter.value("epochwatch_step") == steps)
    return exporter, json.loads((rig.directory / "truth.json").read_text())


@pytest.mark.parametrize(("trainer", "score"), [("sft", "mean_token_accuracy"), ("grpo", "reward")])
def test_trl_is_read_with_its_score(rig, trainer, score):
    exporter, truth = watch_training(rig, trainer, steps=30)
    wait_until(lambda: list(exporter.states().values()) == ["finished"])

    # The log has four digits of each.
    assert exporter.value("epochwatch_step") == truth["step"]
    assert exporter.value("epochwatch_loss") == pytest.approx(truth["loss"], rel=0.001)
    assert exporter.value("epochwatch_scalar", name=score) == pytest.approx(
        truth["scalars"][score], rel=0.001
    )


def test_stable_baselines3_is_read_with_its_reward(rig):
    exporter, truth = watch_training(rig, "ppo", steps=1280)

    # The log has three digits of the reward.
    score = "rollout/ep_rew_mean"
    assert exporter.value("epochwatch_step") == truth["step"]
    assert exporter.value("epochwatch_scalar", name=score) == pytest.approx(
        truth["scalars"][score], rel=0.005
    )


def test_event_files_read_as_tensorboard_itself_reads_them(tmp_path):
    subprocess.run([PYTHON, SCRIPT, "tqdm"], cwd=tmp_path, check=True, capture_output=True)
    (events,) = (tmp_path / "board").iterdir()
    step, loss = subprocess.check_output([PYTHON, "-c", LAST_SCALAR, events], text=True).split()
    reading = read(events.read_bytes())
    assert (reading.step, reading.steps_total, reading.loss) == (int(step), 60, float(loss))
