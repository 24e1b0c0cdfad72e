"""A small Llama with random weights, and a tokenizer that is made for Lean's text."""

from collections.abc import Iterable
from typing import Any

from tokenizers import Regex, Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from transformers import AutoConfig, PreTrainedTokenizerFast

from tacwright.learning.settings import Scratch

_PAD, _START, _END = _SPECIAL = "<|padding|>", "<|startoftext|>", "<|endoftext|>"
_NAME = r"[\p{L}\p{N}_'!?✝]"
_PIECES = (
    ":::",
    r" : \p{Lu}[\p{L}\p{N}_. ]{0,40}\n",  # The rest of a line such as `xs : List α`.
    rf" ?\p{{Lu}}{_NAME}*\.(?=\p{{L}})",  # A namespace, apart from what it holds.
    rf"[ .]?[\p{{L}}_]{_NAME}*",
    r" ?\p{N}",
    r"(?:(?!:::|\.\p{L})[^\p{L}\p{N}_])+",
)
"""No token crosses the edge of a piece. Symbols take the spaces on both their sides, so that a
name is mostly the same token in a hypothesis, in a goal and in a tactic's brackets."""
_CHAT = (
    "{{ bos_token }}{% for message in messages %}{{ message.role }}:::{{ message.content }}"
    "{{ eos_token }}{% endfor %}{% if add_generation_prompt %}assistant:::{% endif %}"
)


def new_tokenizer(texts: Iterable[str], shape: Scratch) -> Any:
    """Byte-level, so that it spells any text. Little text gives fewer tokens than were asked."""
    core = Tokenizer(models.BPE())
    core.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex("|".join(_PIECES)), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    core.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=shape.vocabulary,
        min_frequency=2,
        special_tokens=list(_SPECIAL),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    core.train_from_iterator(texts, trainer)
    core.post_processor = processors.TemplateProcessing(
        single=f"{_START} $A", special_tokens=[(_START, core.token_to_id(_START))]
    )
    return PreTrainedTokenizerFast(  # type: ignore[no-untyped-call]
        tokenizer_object=core,
        pad_token=_PAD,
        bos_token=_START,
        eos_token=_END,
        chat_template=_CHAT,
        model_max_length=shape.context,
        clean_up_tokenization_spaces=False,
    )


def new_config(shape: Scratch, tokenizer: Any) -> Any:
    """With no tokenizer, it has the most tokens that one could have."""
    names = ("pad_token_id", "bos_token_id", "eos_token_id") if tokenizer else ()
    return AutoConfig.for_model(
        "llama",
        vocab_size=len(tokenizer) if tokenizer else shape.vocabulary,
        hidden_size=shape.hidden,
        intermediate_size=-(-shape.hidden // 12) * 32,  # Llama's 8/3, as a multiple of 32.
        num_hidden_layers=shape.layers,
        num_attention_heads=shape.heads,
        num_key_value_heads=shape.kv_heads,
        max_position_embeddings=shape.context,
        tie_word_embeddings=True,
        **{name: getattr(tokenizer, name) for name in names},
    )
