"""Short logs, each of which turns on one condition in `formats/progress/`."""

import pytest
from msgspec.structs import asdict

from epochwatch.events.log import Motion, Progress
from epochwatch.runs.digest import Digest
from tests.formats.corpus import no_faults, result
from tests.formats.simulator import CRASH

RESUME = "Resuming from checkpoint last.pt\n"
OUT_OF_DATA = "UserWarning: Your input ran out of data; interrupting training.\n"


def lines(form, *numbers):
    """`{n}` is each number in turn, and `{x}` a loss that falls from 0.9."""
    return "".join(form.format(n=n, x=f"0.{90 - at}") + "\n" for at, n in enumerate(numbers))


def twice(text):
    return "".join(2 * line for line in text.splitlines(keepends=True))


def bar(label, *numbers, of=40, postfix="", rate=2):
    frames = (
        f"\r{label} 50%|##  | {n}/{of} [00:{int(n / rate):02}<00:09, {rate:.2f}it/s{postfix}]"
        for n in numbers
    )
    return "".join(frames) + "\n"


def epoch(number, *steps, of="/40"):
    return lines(f"Epoch {number} step {{n}}{of} loss {{x}}", *steps)


def unnamed(*steps, of="/40"):
    return lines(f"step {{n}}{of} loss {{x}}", *steps)


def keras(*steps, of=40, loss=" - loss: 0.5"):
    return lines(f"{{n}}/{of} [======>.......] - ETA: 3s{loss}", *steps)


LOSS = ", loss=0.5"
WHOLE = (10, 20, 30, 40)

# fmt: off
MOVES = {
    "a bar that is closed after the next has begun": (
        bar("Epoch 1:", 20, 40) + bar("Epoch 2:", 10) + bar("Epoch 1:", 40),
        {"epoch": 2, "restarts": 0}),
    "the last line of the epoch before is a restart": (
        epoch(1, 20, 40) + epoch(2, 10) + epoch(1, 40), {"epoch": 1, "restarts": 1}),
    "so is the last frame of an older epoch": (
        bar("Epoch 1:", 40) + bar("Epoch 2:", 40) + bar("Epoch 3:", 10) + bar("Epoch 1:", 40),
        {"epoch": 1, "restarts": 1}),
    "and an early frame of the epoch before": (
        bar("Epoch 1:", 20, 40) + bar("Epoch 2:", 10) + bar("Epoch 1:", 10),
        {"epoch": 1, "restarts": 1}),
    "and its last frame after a resume": (
        bar("Epoch 1:", 20, 40) + bar("Epoch 2:", 10) + RESUME + bar("Epoch 1:", 40),
        {"epoch": 1, "restarts": 1}),
    "a Trainer that begins again after its last step": (
        bar("", 20) + "{'loss': 0.5, 'epoch': 0.5}\n" + bar("", 40, 10, 20), {"restarts": 1}),
    "an unnamed counter that falls in mid-pass": (unnamed(10, 20, 10), {"restarts": 1}),
    "or after a whole pass and a crash": (unnamed(*WHOLE) + CRASH + unnamed(10), {"restarts": 1}),
    "untagged ranks that go back two epochs": (
        twice(epoch(1, *WHOLE) + epoch(2, *WHOLE) + epoch(3, 10) + epoch(1, 10)), {"restarts": 1}),
    "or to the epoch before, from late in this one": (
        twice(epoch(1, *WHOLE) + epoch(2, *WHOLE) + epoch(1, 10)), {"restarts": 1}),
    "or after a resume": (
        twice(epoch(1, *WHOLE) + epoch(2, 10)) + RESUME + epoch(1, 30), {"restarts": 1}),
    "or far back in their epoch": (twice(epoch(1, *range(1, 9), 1)), {"restarts": 1}),
    "an untagged rank that is behind at the end of a pass": (
        twice(unnamed(10, 20)) + unnamed(30, 40, 30), {"step": 40, "epochs": []}),
    "the next pass of a bar that two ranks draw": (
        bar("", 10, 10, 20, 30, 40, 20, postfix=LOSS), {"step": 20, "restarts": 0}),
    "a bar that two ranks draw, one of them behind": (
        bar("Train", 10, 10, 20, 30, 20), {"step": 30, "restarts": 0}),
    "a pass that shows only its end, again and again": (
        lines(bar("", 40) + "Epoch {n} loss {x}", 1, 2, 3), {"steps_total": 120}),
    "the last frame of a bar, drawn again below its summary": (
        bar("", *WHOLE) + "Epoch 1 loss 0.5\n" + bar("", 40), {"steps_total": 40}),
    "a last step that two ranks print": (twice(unnamed(20, 40)), {"steps_total": 40}),
    "one line an epoch, with the same step": (
        "Epoch 1/9\n" + lines("40/40 - 5s - loss: {x}", 1), {"steps_total": 40}),
    "steps of the same epoch below its summary": (
        epoch(1, 10, of="") + "Epoch 1 loss 0.5\n" + epoch(1, 20, 30, of=""), {"epochs": []}),
    "a line of text with a later step and no loss": (
        "step 10 loss 0.5\nstep 20 accuracy 0.7\n", {"step": 20}),
    "the same step with no loss after a resume": (
        unnamed(10, 20) + RESUME + "step 20/40\n", {"restarts": 0}),
    "the same frame after a resume": (
        bar("Epoch 1:", 10, 20, postfix=LOSS) + RESUME + bar("Epoch 1:", 20, postfix=LOSS),
        {"restarts": 0}),
    "the training's own label after an evaluation was announced": (
        lines("Train epoch 1 step {n}/40 loss {x}", 10, 20) + "Evaluating\n"
        + "Train epoch 1 step 10/40 loss 0.4\n", {"restarts": 1}),
    "a bare bar that is reset": (bar("", 20, 40, 0, postfix=LOSS), {"step": 0}),
    "a bar whose first frames have no loss yet": (
        bar("", 20, 40, postfix=LOSS) + bar("", 10), {"step": 10}),
    "an earlier header after a resume": (
        epoch(1, 40) + epoch(2, 10) + RESUME + "Epoch 1/9\n", {"epoch": 1, "restarts": 1}),
    "a second fit of one epoch": (2 * ("Epoch 1/1\n" + unnamed(*WHOLE)), {"epochs": [1, 1]}),
    "its summary is no second fit": (
        "Epoch 1/1\n" + unnamed(*WHOLE) + "Epoch 1/1 loss 0.5\n", {"epochs": [1]}),
    "nor is its header from another rank": (2 * "Epoch 1/1\n" + unnamed(10), {"epochs": []}),
    "a header that is repeated below its epoch": (
        "Epoch 1/9\n" + unnamed(*WHOLE) + "Epoch 1/9\n" + unnamed(10),
        {"epochs": [1], "restarts": 0}),
    "a header that is repeated in mid-epoch, by a new attempt of two ranks": (
        twice("Epoch 1/9\n" + unnamed(10, 20) + "Epoch 1/9\n" + unnamed(10)), {"restarts": 1}),
    "an epoch with no total is no header": (
        twice("Epoch 1/9\n" + unnamed(10, 20)) + "Epoch 1\n" + unnamed(10), {"restarts": 0}),
    "nor is a score of the epoch, in the middle of it": (
        twice("Epoch 1/9\n" + unnamed(10, 20)) + "Epoch 1/9 accuracy 0.5\n" + unnamed(10),
        {"restarts": 0}),
    "a header below a whole epoch of a longer fit": (
        "Epoch 1/9\n" + unnamed(*WHOLE) + "Epoch 1/9\n" + unnamed(*WHOLE) + "Epoch 3/9\n",
        {"epochs": [1, 2]}),
    "a bar over one epoch is no header": (
        bar("Epoch", 0, of=1) + unnamed(*WHOLE) + bar("Epoch", 0, of=1), {"epochs": [0]}),
}

STEP = {
    "a slower bar after a bare one": (
        bar("", 40, rate=9) + bar("", 2, of=3, rate=1), {"step": 2}),
    "a longer bar after a bare one": (bar("", 40) + bar("", 10, of=90), {"step": 10}),
    "a light bar after a bare one": (bar("", 40) + bar("", 2, of=9), {"step": 40}),
    "a longer bar after one that comes round": (
        bar("", 20, 40, 20, 40) + bar("", 10, of=90), {"step": 40}),
    "a longer bar after the training's": (
        bar("Train", 40) + bar("Train", 10, of=90), {"step": 40}),
    "a bar that comes round, after one that ran once": (
        bar("", 40) + bar("", 5, 9, 5, of=9), {"step": 5}),
    "a bar that comes round, beside one that is under way": (
        bar("", 10) + bar("", 5, 9, 5, of=9), {"step": 10}),
    "a bar that both come round": (
        bar("", 20, 40, 20, 40) + bar("", 5, 9, 5, of=9), {"step": 40}),
    "a bar that is timed in seconds a step": (
        bar("", 40) + " 10%|# | 1/9 [00:09<01:12, 9.00s/it]\n", {"step": 1}),
    "a bar from before the first epoch": (bar("", 40) + "Epoch 1/9\n", {"step": None}),
    "a bar that stands still while epochs pass": (
        "Epoch 1/9\nEpoch 1 loss 0.5\n" + bar("", 40) + lines("Epoch {n} loss {x}", 2, 3, 4),
        {"step": None}),
    "a step with a loss that comes only now and then": (
        "step 10 loss 0.9\n" + lines("Epoch {n}/9", 1, 2, 3) + RESUME + "Epoch 4/9\n",
        {"step": 10}),
    "a new attempt's bar of another length": (
        bar("", 10, 20) + CRASH + bar("", 10, 20, of=80), {"step": 20, "failure": None}),
    "a new attempt's step of another total": (
        unnamed(10, 20) + CRASH + unnamed(5, of="/80"), {"step": 5, "restarts": 1}),
    "a new attempt's counter of another name": (
        unnamed(10, 20) + CRASH + "iter 3/80 loss 0.5\n", {"step": 3, "restarts": 1}),
    "a second stage after the end": (
        unnamed(10, 20) + "Training complete\n" + "train iter 3/80 loss 0.5\n",
        {"step": 3, "restarts": 1, "finished": False}),
    "a better counter is no restart": (
        lines("batch {n} loss {x}", 10, 20) + "global_step 3/80 loss 0.5\n",
        {"step": 3, "restarts": 0}),
    "nor is the first real one, after a bare bar and a start": (
        bar("", 20, 40) + RESUME + unnamed(10), {"step": 10, "restarts": 0}),
    "an unknown name with a result, after a step with none": (
        "step 3/3\n" + lines("train askel {n} loss {x}", 10, 20, 30), {"step": 30}),
    "a better unknown name after another": (
        lines("kierros {n} loss {x}", 1, 2, 3) + lines("train askel {n}/90 loss {x}", 10, 20, 30),
        {"step": 30}),
    "a known name with no loss, after the first loss": (
        "loss 0.9\n" + lines("step {n}/40", 10, 20), {"step": 20}),
    "step 0 with a loss": ("step 0 loss 0.9\n", {"step": 0}),
    "step 0 of a total": ("step 0/40\n", {"step": 0}),
    "a bar at 0 with no total": ("0it [00:00, ?it/s]\n", {"step": 0}),
    "a fast bar with a label": (bar("Train", 10, 20, rate=5000), {"step": 20}),
    "a negative step": (
        '{"step": 10, "loss": 0.5}\n{"step": -1, "loss": 0.4}\n', {"step": 10, "restarts": 0}),
    "a step with a fraction": (
        '{"step": 10, "loss": 0.5}\n{"step": 12.5, "loss": 0.4}\n', {"step": 10}),
    "a step of none": (unnamed(10) + unnamed(20, of="/0"), {"step": 10}),
    "an absurd total": (unnamed(10, of="/" + "9" * 30), {"planned_steps": None, "step": 10}),
    "steps that rise with the episode": (
        lines("Episode {n} step {n}00 loss {x}", 1, 2, 3, 4, 5), {"step": 500}),
    "a step that goes on under another name": (
        lines("iter {n} loss {x}", 10, 20) + "step 30 loss 0.5\n", {"step": 30}),
    "after one line, too": ("iter 10 loss 0.9\nstep 30 loss 0.5\n", {"step": 30}),
    "another name far ahead": (
        lines("step {n} loss {x}", 10, 20) + "batch 900 loss 0.5\n", {"step": 20}),
    "another name behind": (
        lines("step {n} loss {x}", 10, 20) + "batch 5 loss 0.5\n", {"step": 20, "restarts": 0}),
    "an unknown name just ahead": (
        lines("step {n} loss {x}", 10, 20) + "shift 25 loss 0.5\n", {"step": 20}),
    "another name with a total of its own": (
        lines("global_step {n} loss {x}", 10, 20) + "batch 25/30 loss 0.5\n", {"step": 20}),
    "a step that loses its total": (unnamed(10, 20) + "step 30 accuracy 0.5 train\n", {"step": 30}),
    "a step that gains a total": (
        unnamed(10, 20, of="") + unnamed(30), {"step": 30, "steps_total": 30, "advances": 3}),
    "a total that is corrected in mid-epoch": (
        epoch(1, 10, 20) + epoch(1, 30, of="/50"), {"step": 30}),
    "a shorter pass after the epoch's own": (
        epoch(1, 20, 40) + epoch(1, 5, of="/9"), {"step": 40, "restarts": 0}),
    "an unnamed pass in mid-epoch": (
        unnamed(10, 20) + unnamed(5, of="/9"), {"step": 20, "restarts": 0}),
    "a bare bar that opens the epoch before the training's": (
        "Epoch 1/9\n" + bar("", 20, 40, postfix=LOSS) + "Epoch 2/9\n" + bar("", 9, of=9),
        {"step": 40}),
    "a training label in an announced evaluation": (
        bar("", 40) + "loss 0.9\nEvaluating\n" + lines("train step {n}/90 loss {x}", 5),
        {"step": 5}),
    "an evaluation that is announced before any training": (
        bar("", 40) + "Evaluating\n" + unnamed(5, of="/90"), {"step": 5}),
    "a new attempt after a crash in an evaluation": (
        unnamed(10, 20) + "Evaluating\n" + CRASH + unnamed(5, of="/80"), {"step": 5}),
    "an announced evaluation in a log with no epochs": (
        bar("", 10, 20, postfix=LOSS) + "Evaluating\n" + unnamed(5, of="/9"),
        {"step": 20, "loss": 0.5}),
    "and in one with no loss yet": (
        "Epoch 1/9\n" + bar("", 20, 40) + "Evaluating\n" + unnamed(5, of="/9"),
        {"step": 40, "loss": None}),
    "the first step after an announced evaluation": (
        "Epoch 1/9\nEvaluating\n" + unnamed(5), {"step": 5}),
    "Keras finds the length of its data": (
        "Epoch 1/9\n" + lines("{n}/Unknown - 3s 9ms/step - loss: {x}", 10, 40)
        + "40/40 [==============] - 4s 9ms/step - loss: 0.5\n", {"epochs": [1], "advances": 3}),
    "Keras predicts in mid-epoch": (
        "Epoch 1/9\n" + keras(10, 20) + keras(3, of=9, loss=""), {"step": 20, "restarts": 0}),
    "Keras evaluates after its epoch": (
        "Epoch 1/9\n" + keras(10, 40) + keras(3, of=9), {"step": 40, "restarts": 0}),
    "Keras fits again with no headers": (keras(20, 40) + keras(3, of=90), {"step": 3}),
    "Keras predicts with no headers": (keras(20, 40) + keras(3, of=90, loss=""), {"step": 40}),
    "a bar of a new epoch with the step of the last": (
        bar("Epoch 1:", 10, 20) + "Epoch 2/9\n" + bar("Epoch 2:", 20), {"steps_total": 40}),
    "a training label outweighs an announcement": (
        unnamed(10, 20, of="") + "Evaluating\ntrain step 30/90 loss 0.5\n", {"step": 30}),
    "an epoch on its line is a label": (
        bar("", 40) + bar("Epoch 1:", 3, of=9) + bar("Train", 5, of=7), {"step": 3}),
    "so it is on a line of text": (
        "step 3/3\n" + lines("epoch 1 batch {n}/40", 10, 20), {"step": 20}),
    "the training's bar stays though epochs pass": (
        bar("Train", 10) + lines("Epoch {n}/9", 1, 2, 3) + RESUME + "Epoch 4/9\n", {"step": 10}),
    "a loss after a bar is over does not speak for it": (
        bar("", 40) + "loss 0.9\n" + bar("", 10, of=90), {"step": 10}),
    "nor for a download": (
        bar("", 10) + bar("Loading", 1, of=9) + "loss 0.9\nloss 0.8\n", {"advances": 1}),
    "the steps after the last line of a pass count": (
        epoch(1, 15, 30) + epoch(2, 15), {"steps_total": 55}),
}

LOSSES = {
    "a plain name that falls": (
        "step 1 train 0.9\nstep 2 train 0.7\n", {"loss": 0.7}),
    "a plain name that rises": ("step 1 train 0.7\nstep 2 train 0.9\n", {"loss": None}),
    "a term that falls does not outscore the first": (
        "step 1 box_loss 0.5\nstep 2 cls_loss 0.9\nstep 3 cls_loss 0.2\n", {"loss": 0.5}),
    "nor does one that comes often": (
        "step 1 box_loss 0.5\nstep 2 box_loss 0.4\n" + lines("step {n} cls_loss {x}", 3, 4, 5, 6),
        {"loss": 0.4}),
    "a term by itself, once training is under way": (
        "step 1/40\nbox_loss 0.5\n", {"loss": 0.5}),
    "a term by itself before that": ("box_loss 0.5\n", {"loss": None}),
    "a weight in the config of the training": ("train box_loss: 7.5\n", {"loss": None}),
    "a term of the training, under way": (
        "step 1/40\ntrain box_loss 0.5\ncls_loss 0.4\n", {"loss": 0.5}),
    "the training's loss before any step": ("train loss 0.5\nloss 0.4\n", {"loss": 0.5}),
    "the loss of an unknown counter's line": (
        lines("askel {n} loss {x}", 1, 2, 3) + "loss 0.1\n", {"loss": 0.88}),
    "a learning rate beside the first loss": ("loss 0.5 lr 0.01\n", {"learning_rate": 0.01}),
    "a first validation with its epoch": (
        "Epoch 0 acc 0.1 val_mse_loss 0.7\n", {"validation_loss": 0.7}),
    "a loss in the frames of an evaluation": (
        epoch(1, 40) + "Evaluating\n" + bar("", 3, of=9, postfix=LOSS), {"validation_loss": None}),
    "a loss below an evaluation's score": (
        epoch(1, 40) + "val_acc 0.5\nloss 0.3\n", {"loss": 0.9, "validation_loss": 0.3}),
    "the training's loss below it": (
        epoch(1, 40) + "val_acc 0.5\ntrain loss 0.3\n", {"loss": 0.3}),
    "an epoch's first loss below it": (
        "Epoch 1/9\nval_acc 0.5\nloss 0.3\n", {"loss": 0.3, "validation_loss": None}),
    "a score below it": (
        "Epoch 1/9\nval_acc 0.5\nrecall 0.3\n", {"scalars": {"val_acc": 0.5, "val_recall": 0.3}}),
    "a Trainer's loss below it": (
        "{'loss': 0.9, 'epoch': 0.1}\n{'eval_loss': 0.7, 'epoch': 0.1}\n"
        "{'loss': 0.3, 'epoch': 0.2}\n", {"loss": 0.3, "validation_loss": 0.7}),
    "a late rank's loss below it": (
        lines("[rank0]: Epoch {n} step 40/40 loss {x}", 1, 2) + "val_loss 0.7\n"
        + "[rank1]: Epoch 1 loss 0.3\n", {"validation_loss": 0.7}),
    "a score announces no evaluation": (
        bar("", 10) + "loss 0.9\nval_acc 0.5\n" + unnamed(5, of="/90"), {"step": 5}),
    "nor does a bar": (
        bar("", 10) + "loss 0.9\n" + bar("Validating", 9, of=9) + unnamed(5, of="/90"),
        {"step": 5}),
}

PROGRESS = {
    "a loss beside a step is side progress": (
        unnamed(10) + "train loss 0.5\n", {"advances": 1, "side": 1}),
    "a loss beside a bare bar that is over is an advance": (
        bar("", 40) + "loss 0.5\n", {"advances": 2}),
    "but not after its crash": (bar("", 40) + CRASH + "loss 0.5\n", {"failure": "exception"}),
    "nor after its end": (bar("", 40) + "Training complete\nloss 0.5\nloss 0.4\n", {"advances": 1}),
    "the frame that closes a bar after a crash": (
        bar("", 10) + CRASH + bar("", 12), {"failure": "exception", "step": 12}),
    "a bar that goes on after a caught error": (
        bar("", 10) + CRASH + bar("", 12, 14), {"failure": None}),
    "the same frame does not close it": (
        bar("", 10) + CRASH + bar("", 10, 12), {"failure": "exception"}),
    "a frame of the next epoch after a caught error": (
        bar("Epoch 1:", 40) + CRASH + bar("Epoch 2:", 10), {"failure": None}),
    "a summary that is flushed after a crash": (
        bar("", 40) + CRASH + "Epoch 1 loss 0.5\n", {"failure": "exception"}),
    "a header after a caught error": (
        "Epoch 1/9\n" + unnamed(40) + CRASH + "Epoch 2/9\n", {"failure": None}),
    "a summary after a caught error, in a log of summaries": (
        "Epoch 1 loss 0.6\n" + CRASH + "Epoch 2 loss 0.5\n", {"failure": None}),
    "a summary below steps": (unnamed(40) + "Epoch 1 loss 0.5\n", {"advances": 2}),
    "an earlier summary after a crash": (
        unnamed(40) + "Epoch 3 loss 0.5\n" + CRASH + "Epoch 1 loss 0.9\n", {"failure": None}),
    "another counter that stands still": (unnamed(10) + bar("", 3, 3, of=9), {"side": 0}),
    "another counter that rises": (unnamed(10) + bar("", 3, 4, of=9), {"side": 1}),
    "a download that rises": (unnamed(10) + bar("Loading", 3, 4, of=9), {"side": 0}),
    "a reward below an epoch": (
        "Epoch 1/9\nreward 1.5\nreward 2.5\n", {"advances": 2}),
    "a reward below a step": (unnamed(10) + "reward 1.5\nreward 2.5\n", {"advances": 1}),
    "the same reward": (3 * "reward 1.5\n", {"advances": 0}),
    "two settings of a reward": ("reward_scale 1.5\nreward_clip 2.5\n", {"advances": 0}),
    "a moving number that is no score": (lines("lr {x}", 1, 2, 3), {"advances": 0}),
    "a setting is no first attempt": ("epoch: 90\n" + epoch(1, 10), {"restarts": 0}),
    "one step with a loss is": (epoch(3, 10) + epoch(1, 10), {"restarts": 1}),
    "so are two headers": (lines("Epoch {n}/9", 2, 3, 1), {"restarts": 1}),
    "rounds that have only a validation's score": (
        lines("iter {n} val_auc {x}", 1, 2), {"step": 2}),
    "a validation's count beside the training": (
        unnamed(10, of="") + "iter 500 val_auc 0.5\n", {"step": 10, "advances": 1}),
    "a validation's bar before the training": (bar("Validating", 3, 4, of=9), {"advances": 0}),
    "a validation's lines before it": (lines("Test: [{n}/9] loss {x}", 3, 4), {"advances": 0}),
    "a Trainer's evaluation names its epoch": (
        "{'loss': 0.9, 'epoch': 0.9}\n{'eval_loss': 0.7, 'eval_runtime': 3.5, 'epoch': 1.0}\n",
        {"epoch": 1}),
    "another validation's epoch is not the run's": (
        epoch(1, 40) + "Epoch 2 val_loss 0.5\n", {"epoch": 1}),
    "a bar that keeps pace with the step knows the plan": (
        "step 10 loss 0.9\n" + bar("Train", 9, 10, of=90), {"planned_steps": 90}),
    "one that does not": (
        "step 10 loss 0.9\n" + bar("Train", 3, 4, of=90), {"planned_steps": None}),
    "nor a bare one that passes it": (
        "step 10 loss 0.9\n" + bar("", 9, 10, of=90), {"planned_steps": None}),
    "the speed of work on the training set": (
        unnamed(10) + bar("Mapping train set", 3, of=9, rate=7), {"steps_per_second": None}),
    "the speed of another pass like the training's": (
        epoch(1, 20, 40) + "Epoch 1 step 3/9 7.00 it/s\n", {"steps_per_second": None}),
    "the speed of other work": (
        unnamed(10) + bar("", 3, of=9, rate=7), {"steps_per_second": None}),
    "the speed of other work with no total": (
        unnamed(10) + "3it [00:01, 7.00it/s]\n", {"steps_per_second": None}),
    "the speed of other lines": (
        unnamed(10) + "batch 3/9 7.00 it/s\n", {"steps_per_second": None}),
    "the speed of the training's second counter": (
        "global_step 10 loss 0.9\n" + bar("Train", 3, of=9, rate=7), {"steps_per_second": 7}),
    "the speed of the epoch's second counter": (
        "epoch 1 global_step 10 loss 0.9\nepoch 1 batch 3/9 7.00 it/s\n", {"steps_per_second": 7}),
    "the speed of a second counter with no total": (
        "global_step 10 loss 0.9\nbatch 3 7.00 it/s\n", {"steps_per_second": 7}),
}

EPOCHS = {
    "a negative epoch": (
        '{"epoch": 1, "loss": 0.5}\n{"epoch": -1, "loss": 0.4}\n', {"epoch": 1, "restarts": 0}),
    "the same fraction again": (2 * "{'loss': 0.9, 'epoch': 0.5}\n", {"advances": 1}),
    "a later fraction with the same loss": (
        lines("{{'loss': 0.9, 'epoch': 0.{n}}}", 1, 2), {"advances": 2}),
    "a whole fraction first": (
        "{'loss': 0.9, 'learning_rate': 0.1, 'epoch': 1.0}\n", {"epoch": 1, "epochs": []}),
    "a fraction with its step": (
        '{"step": 20, "epoch": 0.5, "loss": 0.9, "steps_per_second": 2.0}\n',
        {"planned_epochs": None, "epoch": 0.5}),
    "a fraction of nothing": (bar("", 1) + "{'loss': 0.9, 'epoch': 0.0}\n", {"epoch": 0}),
    "the total is the last epoch, counted from 0": (
        lines("Epoch {n}/2 loss {x}", 0, 1, 2), {"planned_epochs": 3}),
    "the total is how many, counted from 0": (
        lines("Epoch {n}/2 loss {x}", 0, 1), {"planned_epochs": 2}),
    "a summary for each epoch of a step over the whole run": (
        "".join(unnamed(n - 20, n, of="/200") + f"Epoch {n // 40} loss 0.5\n"
                for n in (40, 80, 120)),
        {"steps_of_epochs": [40, 40, 40]}),
    "a mean in mid-epoch, then the next header": (
        "Epoch 1/9\n" + unnamed(10, 20) + "Epoch 1 loss 0.5\n" + unnamed(30, 40) + "Epoch 2/9\n",
        {"steps_of_epochs": [40]}),
    "or then the next epoch's summary alone": (
        epoch(1, 10, 20) + "Epoch 1 loss 0.5\n" + epoch(1, 30, 40) + "Epoch 2 loss 0.4\n",
        {"steps_of_epochs": [40, None]}),
    "after a restart, an epoch that only its summary names is unknown": (
        unnamed(*WHOLE) + "Epoch 1 loss 0.5\n" + CRASH + unnamed(10), {"epoch": None}),
    "a pass that no line names": (
        "Epoch 1/9\n" + unnamed(20, 40, 20, 40, 20), {"epochs": [1, 2]}),
    "passes in a log with no epochs": (unnamed(20, 40, 20, 40), {"epochs": [1, 2]}),
    "an epoch with a loss for each batch": (
        "Epoch 1/9\n" + lines("loss {x}", *range(6)) + "Epoch 2/9\n" + lines("loss {x}", *range(6)),
        {"epochs": [1]}),
    "an epoch's one row with its time": (
        "epoch,step,loss,time\n1,40,0.9,5.0\n", {"epochs": [1]}),
    "one without": ("epoch,step,loss\n1,40,0.9\n", {"epochs": []}),
    "an epoch that is skipped over": (
        epoch(1, *WHOLE) + epoch(2, 10, 20) + epoch(4, 10), {"steps_of_epochs": [40, None]}),
    "a whole one before a crash": (
        epoch(1, *WHOLE) + CRASH + epoch(2, 10), {"steps_of_epochs": [40]}),
    "a step over the whole run, across a resume": (
        epoch(1, *WHOLE, of="") + epoch(2, 50, 60, 70, 80, of="") + CRASH + RESUME
        + epoch(3, 80, 90, of=""), {"steps_total": 90}),
    "a step for each epoch, across a crash": (
        epoch(1, *WHOLE) + CRASH + epoch(2, 10), {"steps_total": 50}),
    "an epoch that opens past the end of a short one": (
        epoch(1, *WHOLE) + epoch(2, 10) + epoch(3, 20), {"steps_total": 70}),
    "a leap after a resume is no stride": (
        epoch(1, *WHOLE) + epoch(2, 5, 10) + RESUME + epoch(2, 30) + epoch(3, 5),
        {"short_epochs": [2]}),
    "an epoch that logs more often than the last": (
        epoch(1, 20, 40) + epoch(2, 5, 10, 15, 20) + epoch(3, 5), {"short_epochs": [2]}),
    "a bar that begins at 0 counts from 1": (
        "".join(bar(f"Epoch {n}:", 0, 10, 20, of=90) for n in (1, 2, 3)),
        {"steps_of_epochs": [20, 20]}),
    "an episode has no usual length": (
        "".join(lines(f"Epoch {n} step {{n}} reward 1.5", *steps)
                for n, steps in enumerate([WHOLE, WHOLE, (10,), WHOLE], 1)), {"short_epochs": []}),
    "nor has a count with an unknown name": (
        "".join(lines(f"Epoch {n} askel {{n}} loss {{x}}", *steps)
                for n, steps in enumerate([WHOLE, WHOLE, (10,), WHOLE], 1)), {"short_epochs": []}),
    "Keras runs out of data": (
        "Epoch 1/9\n" + keras(10, 20) + OUT_OF_DATA + "Epoch 2/9\n",
        {"short_epochs": [1], "steps_of_epochs": [20]}),
    "Keras finds the end of its data": (
        "Epoch 1/9\n" + lines("{n}/Unknown - 3s 9ms/step - loss: {x}", 10, 20) + OUT_OF_DATA
        + "Epoch 2/9\n", {"short_epochs": []}),
    "Keras runs out of it in a later epoch": (
        "Epoch 1/9\n" + keras(10, 40) + "Epoch 2/9\n" + OUT_OF_DATA + "Epoch 3/9\n",
        {"short_epochs": [2]}),
    "the time at the end is no epoch's": (
        "Epoch 1/9\nloss 0.5\nTraining complete, time: 90s\n", {"epoch_duration_seconds": None}),
    "nor is a step's": (
        "Epoch 1/9\nglobal_step 5 loss 0.9\ntime 3.0s batch 2 acc 0.5\nEpoch 2/9\n",
        {"epoch_duration_seconds": None}),
    "a running total of samples": (
        lines("Epoch {n} loss {x} samples_seen {n}00", 1, 2), {"epoch_samples": 100}),
    "a plain count that turns out to be one": (
        lines("Epoch {n} loss {x} samples {n}00", 1, 2, 3, 4), {"epoch_samples": 100}),
}
# fmt: on

CASES = MOVES | STEP | LOSSES | PROGRESS | EPOCHS


@pytest.mark.parametrize("name", CASES)
def test_a_log_reads_as_a_person_would_read_it(name):
    (log, expected), motions = CASES[name], []

    def listen(event, provisional):
        no_faults(event, provisional)
        if isinstance(event, Progress) and not provisional:
            motions.append(event.motion)

    digest = Digest(None, listen)
    digest.feed(log.encode())
    reading = digest.reading("final")
    found = asdict(reading) | result(reading) | {"side": motions.count(Motion.SIDE)}
    assert {key: found[key] for key in expected} == expected
