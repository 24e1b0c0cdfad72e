"""Trains a model with TRL's GRPO trainer, and Lean's audit as its only reward.

    pip install 'tacwright[train]' trl
    python examples/grpo.py OUTPUT_FOLDER [--steps N]

The model is tiny and starts from random weights, so that this runs on a laptop with no download.
Each of its tokens is a whole tactic, and it has to learn which one suits which statement. For real
work, give `GRPOTrainer` a real model and your own problems; the reward stays as it is.
"""

import argparse
import json
import os

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

import torch
from datasets import Dataset
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast, set_seed
from trl import GRPOConfig, GRPOTrainer

import tacwright

STATEMENTS = [
    "theorem grows (n : Nat) : n < 2 * n + 1 := by",
    "theorem keeps (f : Nat → Prop) (h : f 0) : f 0 := by",
    "theorem same (f : Nat → Nat) : f = f := by",
    "theorem absurd' (p : Prop) (h : False) : p := by",
]
TACTICS = ["omega", "assumption", "rfl", "contradiction", "sorry", "skip"]


def tiny_model():
    prompts = [statement.split()[1] for statement in STATEMENTS]
    words = ["<pad>", "<eos>", *TACTICS, *prompts]
    core = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "<pad>"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, pad_token="<pad>", eos_token="<eos>")
    config = LlamaConfig(
        vocab_size=len(words),
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=1,
        num_attention_heads=2,
        pad_token_id=0,
        bos_token_id=None,
        eos_token_id=1,
    )
    return LlamaForCausalLM(config), tokenizer, prompts


def train(folder, steps):
    """Returns the mean reward of each step."""
    set_seed(0)
    model, tokenizer, prompts = tiny_model()
    # TRL passes every other column to the reward, which reads `formal_statement` and `header`.
    dataset = Dataset.from_dict({"prompt": prompts, "formal_statement": STATEMENTS})
    config = GRPOConfig(
        output_dir=str(folder),
        max_steps=steps,
        learning_rate=1e-2,
        lr_scheduler_type="constant",
        num_generations=16,
        per_device_train_batch_size=16 * len(STATEMENTS),
        max_completion_length=1,
        use_cpu=not torch.cuda.is_available(),
        bf16=False,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    with tacwright.Reward(jobs=1) as reward:
        trainer = GRPOTrainer(
            model=model,
            processing_class=tokenizer,
            reward_funcs=reward,
            args=config,
            train_dataset=dataset,
        )
        trainer.train()
    trainer.save_model()
    return [entry["reward"] for entry in trainer.state.log_history if "reward" in entry]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", help="where the trained model is saved")
    parser.add_argument("--steps", type=int, default=12)
    arguments = parser.parse_args()
    rewards = train(arguments.folder, arguments.steps)
    print("Mean reward at each step:", json.dumps([round(reward, 2) for reward in rewards]))
