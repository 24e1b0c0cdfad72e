"""A model with its tokenizer: from a base or from scratch, and back into a folder."""

import json
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch.utils.checkpoint import checkpoint
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSequenceClassification,
)
from transformers.modeling_layers import GradientCheckpointingLayer
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from tacwright.core.errors import ModelUnavailable
from tacwright.learning.settings import Scratch
from tacwright.learning.training.job import TrainingJob
from tacwright.learning.training.scratch import new_config, new_tokenizer
from tacwright.machine import GIB
from tacwright.models.format_choice import record_format
from tacwright.models.local.device import choose_device
from tacwright.models.local.loading import context_of, load_tokenizer, loading, source_of
from tacwright.models.local.text import Codec, Purpose

_HEAD = "score"
_SCRATCH = "the new model"


@dataclass(frozen=True, slots=True)
class Network:
    """It stays in evaluation mode: without dropout, a step depends on its examples alone."""

    name: str
    model: Any
    tokenizer: Any
    purpose: Purpose
    stored: torch.dtype = torch.float32
    """The type that its weights are saved in."""
    adapted: Any = None
    """With LoRA, peft's wrapper of `model`."""
    recomputes: bool = False

    @property
    def config(self) -> Any:
        return self.model.config.get_text_config()

    @property
    def context(self) -> int:
        return context_of(self.model.config, self.tokenizer, self.purpose)

    def codec(self, longest: int) -> Codec:
        return Codec(self.name, self.tokenizer, self.purpose, longest)

    def end_token(self) -> int:
        for owner in (self.tokenizer, self.config):
            if (named := getattr(owner, "eos_token_id", None)) is not None:
                return int(named[0] if isinstance(named, list) else named)
        raise ModelUnavailable(f"{self.name}: it has no end-of-sequence token")

    def save(self, folder: Path, format: str) -> None:
        model = self.adapted.merge_and_unload() if self.adapted else self.model
        if model.can_generate():
            try:
                model.generation_config.validate(strict=True)
            except ValueError:  # Many published ones can be read, and not written.
                faulty = model.generation_config
                model.generation_config = type(faulty)(eos_token_id=faulty.eos_token_id)
        with loading(str(folder)):
            try:
                model.to(self.stored).save_pretrained(folder)
                self.tokenizer.save_pretrained(folder)
            except Exception as error:  # Each library has its own for a full disk.
                raise ModelUnavailable(f"{folder}: cannot be written: {error}") from None
        _suit_older_readers(folder)
        record_format(folder, format)


def check_base(name: str, scores: bool) -> None:
    """Reads all but the weights."""
    with loading(name):
        _config(name, scores)
        load_tokenizer(name, source_of(name))


def to_measure(name: str, device: torch.device) -> Network:
    with loading(name):
        model, tokenizer = _read(name, _config(name, False), False, choose_device().dtype)
        return Network(name, model.to(device).eval(), tokenizer, "continue")


def to_train(
    job: TrainingJob, texts: Iterable[str], device: torch.device, processes: int
) -> Network:
    """`texts` are read only to make a tokenizer."""
    base, settings, scores = job.base, job.settings, job.kind == "critic"
    name, stored = _SCRATCH if isinstance(base, Scratch) else base, torch.float32
    tokenizer = new_tokenizer(texts, base) if isinstance(base, Scratch) else None
    # The lock that `loading` holds also keeps another training off the global generator.
    with loading(name), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(settings.seed % (1 << 63))
        config = new_config(base, tokenizer) if isinstance(base, Scratch) else _config(base, scores)
        if scores:
            config.num_labels = 1
        if config.dtype in (torch.bfloat16, torch.float16):
            stored = choose_device().dtype
        # Small updates vanish in 16 bits, so only frozen weights are held in them.
        held = stored if settings.lora else torch.float32
        _check_size(name, config, scores, held.itemsize if settings.lora else 8 + 8 / processes)
        if isinstance(base, Scratch):
            model = _auto(scores).from_config(config)
        else:
            model, tokenizer = _read(base, config, scores, held)
        adapted = _with_adapters(model, settings.lora, scores) if settings.lora else None
        model.to(device).eval()
    if settings.gradient_checkpointing:
        for layer in model.modules():
            if isinstance(layer, GradientCheckpointingLayer):
                layer.forward = partial(checkpoint, layer.forward, use_reentrant=False)
    purpose: Purpose = "score" if scores else "continue"
    recomputes = settings.gradient_checkpointing
    return Network(name, model, tokenizer, purpose, stored, adapted, recomputes)


def _auto(scores: bool) -> Any:
    return AutoModelForSequenceClassification if scores else AutoModelForCausalLM


def _config(name: str, scores: bool) -> Any:
    config = AutoConfig.from_pretrained(source_of(name), trust_remote_code=False)
    masked = config.model_type in MODEL_FOR_MASKED_LM_MAPPING_NAMES
    if config.is_encoder_decoder or (masked and not getattr(config, "is_decoder", False)):
        raise ModelUnavailable(f"{name}: it is a {config.model_type}, and not a causal model")
    if getattr(config, "quantization_config", None):
        raise ModelUnavailable(f"{name}: its weights are quantised. Name the original model")
    if not scores and any(kind.endswith("Classification") for kind in config.architectures or ()):
        raise ModelUnavailable(f"{name}: it scores text and cannot write any; is it a critic?")
    return config


def _read(name: str, config: Any, scores: bool, dtype: torch.dtype) -> tuple[Any, Any]:
    source = source_of(name)
    tokenizer = load_tokenizer(name, source)
    model, report = _auto(scores).from_pretrained(
        source,
        config=config,
        dtype=dtype,
        trust_remote_code=False,
        weights_only=True,
        output_loading_info=True,
    )
    if scores and not hasattr(model, _HEAD):
        raise ModelUnavailable(f"{name}: a {config.model_type} cannot be given a scalar head")
    if missing := sorted(k for k in report["missing_keys"] if not k.startswith(f"{_HEAD}.")):
        raise ModelUnavailable(f"{name}: its weights are incomplete: {missing[0]} is missing")
    return model, tokenizer


def _check_size(name: str, config: Any, scores: bool, bytes_each: float) -> None:
    """Before the download, and before the system would kill the process without a word."""
    with torch.device("meta"):
        outline = _auto(scores).from_config(config, trust_remote_code=False)
    device = choose_device()
    needed, free = outline.num_parameters() * bytes_each, device.free_bytes()
    if needed > free:
        raise ModelUnavailable(
            f"{name}: training it needs over {needed / GIB:.1f} GiB, and the {device.kind} device "
            f"has {free / GIB:.1f} GiB free. LoRA needs least, and more devices need less each"
        )


def _with_adapters(model: Any, rank: int, scores: bool) -> Any:
    """Changes `model` in place."""
    from peft import LoraConfig, get_peft_model

    config = LoraConfig(
        r=rank, lora_alpha=2 * rank, target_modules="all-linear", exclude_modules=[_HEAD]
    )
    with warnings.catch_warnings(action="ignore"):
        adapted = get_peft_model(model, config)
    if scores:
        getattr(model, _HEAD).float().requires_grad_()
    return adapted


def _suit_older_readers(folder: Path) -> None:
    """Model servers pin transformers 4, which knows two things by other names."""
    path = folder / "tokenizer_config.json"
    tokenizer = json.loads(path.read_bytes())
    if tokenizer.get("tokenizer_class") == "TokenizersBackend":
        tokenizer["tokenizer_class"] = "PreTrainedTokenizerFast"
    if isinstance(tokenizer.get("extra_special_tokens"), list):
        tokenizer["additional_special_tokens"] = tokenizer.pop("extra_special_tokens")
    path.write_text(json.dumps(tokenizer, indent=2) + "\n")
    path = folder / "config.json"
    config = json.loads(path.read_bytes())
    rope = config.get("rope_parameters") or {}
    if "rope_theta" in rope:
        config["rope_theta"] = rope["rope_theta"]
        if rope.get("rope_type", "default") != "default":
            config["rope_scaling"] = rope
    path.write_text(json.dumps(config, indent=2) + "\n")
