"""A trainer that prints in many ways, and knows where it stands after each line."""

from dataclasses import dataclass
from typing import NamedTuple

EPOCHS, STEPS = 6, 40
CRASH = 'Traceback (most recent call last):\n  File "t.py", line 9, in f\nOSError: gone\n'


def bar(label="", postfix="", rate="1.00", of="{of}"):
    return f"\r{label} 50%|█████     | {{s}}/{of} [00:{{elapsed:02}}<00:09,  {rate}it/s{postfix}]"


class Style(NamedTuple):
    step: str
    header: str = ""
    summary: str = ""

    @property
    def is_bar(self):
        return self.step.startswith("\r")

    @property
    def names_epoch_first(self):
        return "{e}" in self.header + self.step


HEADER, SUMMARY = "Epoch {e}/{epochs}\n", "Epoch {e}: loss {x}, accuracy 0.{e}1\n"
STYLES = {
    "whole lines": Style("Epoch {e}/{epochs} step {s}/{of} loss {x}\n"),
    "lines with no total": Style("epoch {e} iter {s} loss {x}\n"),
    "lines and a summary": Style("Epoch [{e}] [{s}/{of}] loss: {x}\n", summary=SUMMARY),
    "a header": Style("step {s}/{of} loss {x}\n", HEADER),
    "a header and no total": Style("batch {s}: loss {x}\n", HEADER, SUMMARY),
    "only a summary": Style("step {s}/{of} loss {x}\n", summary=SUMMARY),
    "JSON": Style('{{"epoch": {e}, "step": {s}, "loss": {x}}}\n'),
    "a bar": Style(bar("Epoch {e}:", ", loss={x}")),
    "a bar under a header": Style(bar(postfix=", loss={x}"), HEADER),
    "a bare bar under a header": Style(bar(), HEADER, SUMMARY),
    "a bare bar and a summary": Style(bar(), summary=SUMMARY),
}


def _pass(line, steps=12):
    return "".join(line.format(s=s, elapsed=s // 6) for s in range(1, steps + 1))


EVALUATIONS = {
    "none": "",
    "a line": "val_loss: 7.5\n",
    "a line with the epoch": "Epoch {e} validation loss 7.5\n",
    "a labelled bar": _pass(bar("Validating:", rate="6.00", of=12)) + "\nval_loss: 7.5\n",
    "a bare bar": _pass(bar(rate="6.00", of=12)) + "\nval_loss: 7.5\n",
    "labelled lines": _pass("Test: [{s}/12] loss 8.{s}\n") + "val_loss: 7.5\n",
    "announced lines": "Evaluating\n" + _pass("step {s}/12 loss 8.{s}\n") + "val_loss: 7.5\n",
}
PREAMBLES = {
    "none": "",
    "settings": "epochs: 6\nlr: 0.1\nwarmup_steps: 500\nloss_weight: 2.0\n",
    "a labelled bar": _pass(bar("Loading images:", of=12)) + "\n",
    "a bare bar": _pass(bar(rate="6.00", of=13), 13) + "\n",
    "a sanity check": _pass(bar("Validation sanity check:", of=12)) + "\n",
}
RANKS = {"one": [""], "two with no tags": ["", ""], "two with tags": ["[rank0]: ", "[rank1]: "]}


class Script(NamedTuple):
    style: str
    evaluation: str
    preamble: str
    ranks: str
    stride: int
    first_epoch: int
    first_step: int
    counts_over_run: bool
    mishap: str  # In the fourth epoch: "none", "short" or "crash".


class Truth(NamedTuple):
    text: str
    epoch: int | None = None
    step: int | None = None  # With a step, the text is a new line of the training's.
    loss: float | None = None


@dataclass
class Trainer:
    script: Script
    done: int = 0
    printed: int = 0

    def run(self):
        yield Truth(PREAMBLES[self.script.preamble])
        for nth in range(EPOCHS):
            if nth == 3 and self.script.mishap == "crash":
                checkpoint = self.done
                yield from self._steps(nth, STEPS // 2)
                yield Truth(f"\n{CRASH}Resuming from checkpoint last.pt\n")
                self.done = checkpoint
            is_short = nth == 3 and self.script.mishap == "short"
            yield from self._steps(nth, STEPS // 2 if is_short else STEPS)
            yield from self._close(nth)

    def _steps(self, nth, count):
        script, style = self.script, STYLES[self.script.style]
        over_run = script.counts_over_run and not style.is_bar
        first = 1 if style.is_bar else script.first_step
        values = self._values(nth) | {"of": STEPS * EPOCHS if over_run else STEPS}
        yield Truth(self._by_all_ranks(style.header.format(**values)))
        if style.is_bar:
            yield Truth(style.step.format(**values, s=0, elapsed=0).replace("1.00it/s", "?it/s"))
        for n in range(count):
            step = first + (self.done if over_run else n)
            self.done += 1
            if step % script.stride == 0 or (style.is_bar and n + 1 == count):
                self.printed += 1
                values |= self._values(nth)
                text = style.step.format(**values, s=step, elapsed=n + 1)
                loss = values["x"] if "{x}" in style.step else None
                yield Truth(self._by_all_ranks(text), values["e"], step, loss)

    def _close(self, nth):
        style, values = STYLES[self.script.style], self._values(nth)
        yield Truth("\n" * style.is_bar + self._by_all_ranks(style.summary.format(**values)))
        yield Truth(EVALUATIONS[self.script.evaluation].format(**values))

    def _values(self, nth):
        return {
            "e": nth + self.script.first_epoch,
            "epochs": EPOCHS,
            "x": round(3 - self.printed / 100, 2),
        }

    def _by_all_ranks(self, text):
        if text.startswith("\r") or not text:
            return text
        return "".join(tag + text for tag in RANKS[self.script.ranks])
