"""Trains with TRL or Stable-Baselines3, and writes what really happened to truth.json.

The models start from random weights and the tokenizer is built here, so nothing is downloaded.
"""

import json
import random
import statistics
import sys
import time
from pathlib import Path

EPOCHS, STEPS, BATCH, PAUSE = 2, 15, 8, 0.15
GENERATIONS = 4
ROLLOUTS, ROLLOUT_STEPS = 10, 128
COLOURS, OTHERS = ["red", "green", "blue"], ["cat", "dog", "bird", "runs", "sits"]
random.seed(0)


def phrase(words):
    return " ".join(random.choices(words, k=4))


def save_language_model():
    import tokenizers
    import transformers

    tokens = ["<pad>", "<eos>", "<unk>", *COLOURS, *OTHERS]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, unk_token="<unk>"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token="<pad>", eos_token="<eos>", unk_token="<unk>"
    ).save_pretrained("model")
    transformers.set_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=len(vocabulary),
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        pad_token_id=vocabulary["<pad>"],
        bos_token_id=None,
        eos_token_id=vocabulary["<eos>"],
    )
    transformers.LlamaForCausalLM(config).save_pretrained("model")


def trl_arguments(config_class, **options):
    return config_class(
        "out",
        num_train_epochs=EPOCHS,
        per_device_train_batch_size=BATCH,
        learning_rate=0.003,
        logging_steps=5,
        eval_strategy="epoch",
        use_cpu=True,
        bf16=False,
        report_to=[],
        **options,
    )


def train_with_trl(trainer_class, rows, scalar, **options):
    import datasets
    import transformers

    class Pause(transformers.TrainerCallback):
        def on_step_end(self, *_, **__):
            time.sleep(PAUSE)

    save_language_model()
    trainer = trainer_class(
        "model",
        train_dataset=datasets.Dataset.from_list(rows),
        eval_dataset=datasets.Dataset.from_list(rows[: 2 * BATCH]),
        callbacks=[Pause()],
        **options,
    )
    trainer.train()
    last = [entry for entry in trainer.state.log_history if "loss" in entry][-1]
    return {
        "step": trainer.state.global_step,
        "loss": last["loss"],
        "scalars": {scalar: last[scalar]},
    }


def with_sft():
    import trl

    rows = [{"text": f"{phrase(COLOURS)} {phrase(OTHERS)}"} for _ in range(STEPS * BATCH)]
    arguments = trl_arguments(trl.SFTConfig)
    return train_with_trl(trl.SFTTrainer, rows, "mean_token_accuracy", args=arguments)


def with_grpo():
    import trl

    def colours(completions, **_):
        return [float(sum(word in COLOURS for word in text.split())) for text in completions]

    rows = [{"prompt": phrase(OTHERS)} for _ in range(STEPS * BATCH // GENERATIONS)]
    arguments = trl_arguments(trl.GRPOConfig, num_generations=GENERATIONS, max_completion_length=8)
    return train_with_trl(trl.GRPOTrainer, rows, "reward", args=arguments, reward_funcs=colours)


def with_ppo():
    from stable_baselines3 import PPO
    from stable_baselines3.common.callbacks import BaseCallback

    class Pause(BaseCallback):
        def _on_step(self):
            return True

        def _on_rollout_end(self):
            time.sleep(4 * PAUSE)

    model = PPO("MlpPolicy", "CartPole-v1", n_steps=ROLLOUT_STEPS, verbose=1, seed=0, device="cpu")
    model.learn(ROLLOUTS * ROLLOUT_STEPS, Pause())
    reward = statistics.mean(episode["r"] for episode in model.ep_info_buffer)
    # Each table is printed before its update, so the last loss never reaches the log.
    return {"step": model.num_timesteps, "scalars": {"rollout/ep_rew_mean": reward}}


Path("truth.json").write_text(json.dumps(globals()[f"with_{sys.argv[1]}"]()))
