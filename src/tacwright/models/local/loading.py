"""Reads a checkpoint from a folder or the hub, and says plainly why one cannot be used."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoModelForSequenceClassification,
    AutoTokenizer,
)
from transformers.utils import logging

from tacwright.core.errors import ModelUnavailable
from tacwright.machine import GIB
from tacwright.models.local.checkpoint import Checkpoint
from tacwright.models.local.device import (
    Device,
    choose_device,
    is_out_of_memory,
    leave_cores_to_lean,
)
from tacwright.models.local.generation import Generator
from tacwright.models.local.scoring import ScoringEngine
from tacwright.models.local.text import Codec, Purpose

_HUB_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_UNSTATED_CONTEXT = 4096
"""For a model such as ByT5, which has no limit but whose attention needs quadratic memory."""
_NO_LIMIT = 1 << 40
"""A tokenizer without a limit reports a number above this."""
_ONE_AT_A_TIME = threading.Lock()
"""transformers changes the state of the whole process while it loads."""


def load_generator(name: str) -> Generator:
    with loading(name):
        source = source_of(name)
        config = AutoConfig.from_pretrained(source, trust_remote_code=False)
        if any(kind.endswith("Classification") for kind in config.architectures or ()):
            raise ModelUnavailable(f"{name}: it scores text and cannot write any; is it a critic?")
        if config.is_encoder_decoder:
            return Generator(_read(name, source, config, AutoModelForSeq2SeqLM, "answer"))
        return Generator(_read(name, source, config, AutoModelForCausalLM, "continue"))


def load_scoring(name: str) -> ScoringEngine:
    with loading(name):
        source = source_of(name)
        config = AutoConfig.from_pretrained(source, trust_remote_code=False)
        if config.num_labels != 1:
            raise _no_head(name)
        config.get_text_config().use_cache = False
        return ScoringEngine(
            _read(name, source, config, AutoModelForSequenceClassification, "score")
        )


def source_of(name: str) -> str:
    folder = Path(name).expanduser()
    if folder.is_dir():
        if not (folder / "config.json").is_file():
            raise ModelUnavailable(f"{name}: not a model's folder, since it has no config.json")
        return str(folder)
    if folder.exists():
        raise ModelUnavailable(f"{name}: it is a file. Name a model's folder, or serve the file")
    if not _HUB_ID.fullmatch(name):
        raise ModelUnavailable(f"{name}: there is no such folder")
    return name


def _read(name: str, source: str, config: Any, kind: Any, purpose: Purpose) -> Checkpoint:
    device = choose_device()
    _check_size(name, config, kind, device)
    tokenizer = load_tokenizer(name, source)
    # Safetensors are taken if there are any. Other weights are unpickled as tensors only.
    model, report = kind.from_pretrained(
        source,
        config=config,
        dtype=device.dtype,
        trust_remote_code=False,
        weights_only=True,
        output_loading_info=True,
    )
    # transformers fills in what is missing at random.
    if missing := sorted(report["missing_keys"]):
        if purpose == "score" and not any(k.startswith(model.base_model_prefix) for k in missing):
            raise _no_head(name)
        raise ModelUnavailable(f"{name}: its weights are incomplete: {missing[0]} is missing")
    model.to(device.kind).eval()
    context = context_of(config, tokenizer, purpose)
    codec = Codec(name, tokenizer, purpose, context - 1 if purpose == "continue" else context)
    return Checkpoint(name, model, codec, context, _end_tokens(model, tokenizer), device.limits())


def load_tokenizer(name: str, source: str) -> Any:
    missing = ModelUnavailable(
        f"{name}: its tokenizer is missing or cannot be read. Save it beside the weights; one "
        "without a tokenizer.json may need `pip install sentencepiece protobuf`"
    )
    try:
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except (ValueError, ImportError) as error:
        if "trust_remote_code" in str(error):
            raise
        raise missing from error
    # For some models, transformers makes up a tokenizer of special tokens alone.
    if "a" not in tokenizer.decode(tokenizer.encode("a"), skip_special_tokens=True):
        raise missing
    return tokenizer


def _check_size(name: str, config: Any, kind: Any, device: Device) -> None:
    """Before the download, and before the system would kill the process without a word."""
    if getattr(config, "quantization_config", None):
        return
    with torch.device("meta"):
        outline = kind.from_config(config, trust_remote_code=False)
    needed, free = outline.num_parameters() * device.dtype.itemsize, device.free_bytes()
    if needed > free:
        raise ModelUnavailable(
            f"{name}: its weights need {needed / GIB:.1f} GiB, and the {device.kind} device has "
            f"{free / GIB:.1f} GiB free. {_serve(name)}"
        )


def context_of(config: Any, tokenizer: Any, purpose: Purpose) -> int:
    positions = getattr(config.get_text_config(), "max_position_embeddings", None)
    longest = getattr(tokenizer, "model_max_length", None)
    stated = [int(n) for n in (positions, longest) if n and 0 < n < _NO_LIMIT]
    if not stated:
        return _UNSTATED_CONTEXT
    # Encoders such as RoBERTa keep some positions for themselves.
    return min(stated) if purpose == "score" else stated[0]


def _end_tokens(model: Any, tokenizer: Any) -> frozenset[int]:
    """A chat model often ends its turn with a token that only one of these names."""
    ends: set[int | None] = set()
    for owner in (getattr(model, "generation_config", None), model.config, tokenizer):
        named = getattr(owner, "eos_token_id", None)
        ends.update(named if isinstance(named, list) else [named])
    return frozenset(token for token in ends if token is not None)


@contextmanager
def loading(name: str) -> Iterator[None]:
    """Keeps transformers off the terminal, and turns its errors into ours."""
    # Otherwise loading pickled weights asks the hub to open a pull request that converts them.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    leave_cores_to_lean()
    log: Any = logging
    with _ONE_AT_A_TIME:
        verbosity, bars = log.get_verbosity(), log.is_progress_bar_enabled()
        log.set_verbosity_error()
        log.disable_progress_bar()
        try:
            yield
        except ModelUnavailable:
            raise
        except Exception as error:
            raise ModelUnavailable(f"{name}: {_reason(name, error)}") from error
        finally:
            log.set_verbosity(verbosity)
            if bars:
                log.enable_progress_bar()


def _reason(name: str, error: Exception) -> str:
    said = str(error).strip().partition("\n")[0] or type(error).__name__
    if "trust_remote_code" in str(error):
        return f"it needs Python code of its own, which Tacwright never runs. {_serve(name)}"
    if isinstance(error.__cause__, GatedRepoError):
        return "the hub asks for permission to use it. Accept its terms, and set HF_TOKEN"
    if isinstance(error.__cause__, RepositoryNotFoundError):
        return (
            "there is no such folder, and no such model on the hub (a private one needs HF_TOKEN)"
        )
    if is_out_of_memory(error):
        return f"it does not fit in memory. {_serve(name)}"
    if error.__cause__ and isinstance(error, OSError) and not Path(name).expanduser().is_dir():
        return f"there is no such folder, and the hub did not supply it: {said}"
    return f"it cannot be loaded: {said}"


def _no_head(name: str) -> ModelUnavailable:
    return ModelUnavailable(
        f"{name}: it has no trained scalar head. A local critic is a sequence classification "
        "model with one label"
    )


def _serve(name: str) -> str:
    return f"Serve it instead, with vLLM for example, and name it {name}@URL"
