"""A model with its tokenizer: from a base or from scratch, and back into a folder."""

import json
import warnings
from collections.abc import Iterable
from copy import deepcopy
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
from transformers.models.auto.modeling_auto import MODEL_FOR_MASKED_LM_MAPPING_NAMES

from tacwright.core.errors import ModelUnavailable
from tacwright.learning.settings import Scratch
from tacwright.learning.training.job import TrainingJob
from tacwright.learning.training.memory import Footprint, Shape
from tacwright.learning.training.processes import ProcessGroup
from tacwright.learning.training.scratch import new_config, new_tokenizer
from tacwright.learning.training.sharding import Root, gather, layers_of, shard
from tacwright.machine import GIB
from tacwright.models.format_choice import record_format
from tacwright.models.local.device import choose_device
from tacwright.models.local.loading import context_of, load_tokenizer, loading, source_of
from tacwright.models.local.text import Codec, Purpose

_HEAD = "score"
_HALVES = (torch.bfloat16, torch.float16)
_SCRATCH = "the new model"
_FEWEST_TOKENS = 512
"""A training must have room for a pass of so many."""


@dataclass(frozen=True, slots=True)
class Network:
    """It stays in evaluation mode: without dropout, a step depends on its examples alone."""

    name: str
    model: Any
    tokenizer: Any
    purpose: Purpose
    footprint: Footprint
    root: Root
    """Passes go through it."""
    stored: torch.dtype = torch.float32
    """The type that its weights are saved in."""
    adapted: Any = None
    """With LoRA, peft's wrapper of `model`."""
    whole: "Network | None" = None
    """If `model` is sharded, the leading process has all of it here, in the host's memory."""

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

    def gathered(self) -> "Network | None":
        """With all its weights, in the leading process. Every process must ask."""
        if self.footprint.devices == 1:
            return self
        gather(self.model, self.whole and self.whole.model)
        return self.whole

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
        config, tokenizer = _config(name, False), load_tokenizer(name, source_of(name))
        model = _read(name, config, False, choose_device().dtype)
        footprint = Footprint(Shape.of(model), choose_device().dtype.itemsize)
        return Network(name, model.to(device).eval(), tokenizer, "continue", footprint, Root(model))


def outline_of(base: str | Scratch, scores: bool, lora: int | None) -> tuple[Shape, int]:
    """Its shape and its context. No weights are fetched."""
    with loading(_SCRATCH if isinstance(base, Scratch) else base):
        config = new_config(base, None) if isinstance(base, Scratch) else _config(base, scores)
        halved = lora and config.dtype in _HALVES
        shape = Shape.of(
            _outline(config, scores, lora, torch.bfloat16 if halved else torch.float32)
        )
    return shape, context_of(config, None, "continue")


def to_train(job: TrainingJob, texts: Iterable[str], processes: ProcessGroup) -> Network:
    """`texts` are read only to make a tokenizer. Only the leading process reads the weights."""
    base, settings, scores = job.base, job.settings, job.kind == "critic"
    name, stored = _SCRATCH if isinstance(base, Scratch) else base, torch.float32
    purpose: Purpose = "score" if scores else "continue"
    tokenizer = new_tokenizer(texts, base) if isinstance(base, Scratch) else None
    # The lock that `loading` holds also keeps another training off the global generator.
    with loading(name), torch.random.fork_rng(devices=[]):
        config = new_config(base, tokenizer) if isinstance(base, Scratch) else _config(base, scores)
        if config.dtype in _HALVES:
            stored = choose_device().dtype
        # Small updates vanish in 16 bits, so only frozen weights are held in them.
        held = stored if settings.lora else torch.float32
        model = _outline(config, scores, settings.lora, held)
        number, recomputes = choose_device().dtype.itemsize, settings.gradient_checkpointing
        footprint = Footprint(Shape.of(model), number, processes.size, recomputes)
        _check_size(name, footprint)
        tokenizer, whole = tokenizer or load_tokenizer(name, source_of(name)), None
        if processes.leads:
            torch.default_generator.manual_seed(settings.seed % (1 << 63))
            if isinstance(base, Scratch):
                read = _auto(scores).from_config(config, dtype=held)
            else:
                read = _read(base, config, scores, held)
            adapted = _with_adapters(read, settings.lora, scores) if settings.lora else None
            whole = Network(name, read, tokenizer, purpose, footprint, Root(read), stored, adapted)
        if whole and processes.size == 1:
            network, model = whole, whole.model.to(processes.device)
        else:
            root = shard(model, whole and whole.model, processes)
            network = Network(name, model, tokenizer, purpose, footprint, root, whole=whole)
    model.eval()
    for layer in layers_of(model) if recomputes else ():
        layer.forward = partial(checkpoint, layer.forward, use_reentrant=False)
    return network


def _outline(config: Any, scores: bool, lora: int | None, dtype: torch.dtype) -> Any:
    """The model with no memory behind its weights."""
    if scores:
        config.num_labels = 1
    with torch.device("meta"):
        model = _auto(scores).from_config(deepcopy(config), dtype=dtype, trust_remote_code=False)
        if lora:
            _with_adapters(model, lora, scores)
    return model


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


def _read(name: str, config: Any, scores: bool, dtype: torch.dtype) -> Any:
    model, report = _auto(scores).from_pretrained(
        source_of(name),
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
    return model


def _check_size(name: str, footprint: Footprint) -> None:
    """Before the download, and before the system would kill the process without a word."""
    device = choose_device()
    needed, free = footprint.training(_FEWEST_TOKENS), device.free_bytes()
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
