import json
import re

import pytest
from click.testing import CliRunner

from epochwatch.cli import cli

PREPARED = (
    "Map: 100%|##| 160/160 [00:01<00:00, 99.00 examples/s]\n"
    " 10%|#  | 4/40 [00:02<00:19,  1.89it/s]\n"
    "{'loss': 0.5, 'learning_rate': 0.001, 'epoch': 0.2}\n"
)


@pytest.fixture
def inspect(tmp_path):
    def run(text, *flags):
        (log := tmp_path / "train.log").write_text(text)
        return CliRunner().invoke(cli, ["inspect", *flags, str(log)])

    return run


def test_each_value_has_its_line_its_rule_and_its_score(inspect):
    text = " ".join(inspect(PREPARED, "--explain").stdout.split())
    assert 'step 4: line 2, by the rule "a later step"' in text
    assert 'chosen "bar of 40", last 4 on line 2 score 4: bar +2, a loss follows it +2' in text
    assert 'lost "bar of 160", last 160 on line 1 score -18: bar +2, other work -20' in text
    assert 'loss 0.5: "loss" on line 3, by the rule "loss" with a prior of 6' in text
    assert 'learning_rate 0.001: "learning_rate" on line 3' in text


@pytest.mark.parametrize(
    ("line", "key", "value"),
    [
        ("step {n} Güte 0.{n} objektiv 9.{m}\n", "loss", 9.1),
        ("objektiv: 9.{m}\n", "loss", 9.1),
        ("seen={square} loss=0.5{m}\n", "step", 64),
    ],
)
def test_the_config_line_that_it_suggests_fixes_the_miss(inspect, tmp_path, line, key, value):
    log = "".join(line.format(n=n, m=9 - n, square=n * n) for n in range(1, 9))
    assert json.loads(inspect(log, "--json").stdout)[key] is None
    [fix] = re.findall(rf"^  (keys: .*: {key}\}})$", inspect(log, "--explain").stdout, re.M)
    (config := tmp_path / "config.yml").write_text(f"logs:\n- pattern: {tmp_path}/*.log\n  {fix}\n")
    assert json.loads(inspect(log, "--json", "--config.file", str(config)).stdout)[key] == value


def test_it_suggests_no_counter_of_another_line_for_a_log_that_shows_progress(inspect):
    log = "".join(f"Epoch {n} loss 0.{n}\nheartbeat {n} load=0.{n}\n" for n in range(1, 9))
    assert "heartbeat" not in inspect(log, "--explain").stdout


def test_a_step_that_was_read_in_a_streak_names_that_streak(inspect):
    log = "".join(f"step {n} loss 0.5\n" * 2 for n in range(10, 40))
    assert "step 39: the steps from line" in inspect(log, "--explain").stdout


def test_with_no_candidate_it_shows_the_form_of_a_regex(inspect):
    assert "regex: 'TEXT BEFORE IT (?P<step>" in inspect("hello\n", "--explain").stdout


def test_a_name_from_the_log_stays_text(inspect):
    assert "\x07" not in inspect('{"step": 1, "a\x07_loss": 0.5}\n', "--explain").stdout


def test_it_does_not_go_with_json(inspect):
    refused = inspect(PREPARED, "--explain", "--json")
    assert (refused.exit_code, "does not go with --json" in refused.stderr) == (2, True)


def test_a_fault_in_the_reader_is_printed_once_and_the_rest_is_read(inspect, monkeypatch):
    monkeypatch.setattr("epochwatch.formats.progress.timing.Timing.on_step", None)
    found = inspect("step 1 loss 0.5 time 1\nstep 2 loss 0.4 time 1\nstep 3 loss 0.3\n", "--json")
    assert (found.stderr.count("Traceback"), json.loads(found.stdout)["loss"]) == (1, 0.3)
    assert "failed on line 1" in found.stderr
