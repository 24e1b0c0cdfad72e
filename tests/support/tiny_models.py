"""Real transformers models, small enough to build and train inside a test."""

import functools
import os
import threading
from contextlib import aclosing, asynccontextmanager

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

from tacwright.models.local import load_model, load_scorer

# Tests use a GPU if there is one, and compare to more digits than bfloat16 has.
os.environ["TACWRIGHT_FLOAT32"] = "1"

PAD, START, END, TURN = range(4)
SPECIAL = ("<pad>", "<s>", "</s>", "<turn>")
LETTERS = "abcdefgh \n⊢é"
TEMPLATE = (
    "{{ bos_token }}{% for m in messages %}{{ m.role[0] | replace('u', 'b') }} {{ m.content }}"
    "<turn>{% endfor %}{% if add_generation_prompt %}a {% endif %}"
)
_TOKENS = {"pad_token_id": PAD, "bos_token_id": START, "eos_token_id": END}
_DECODER = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
    # Wide, so that a wrong position or mask changes the output by far more than rounding does.
    "initializer_range": 0.2,
}
_SHAPES = {
    "llama": _DECODER,
    "mistral": {**_DECODER, "sliding_window": 5},
    "lfm2": {**_DECODER, "layer_types": ["conv", "full_attention"]},
    "gpt2": {"n_embd": 32, "n_layer": 2, "n_head": 4, "initializer_range": 0.2},
    "bert": _DECODER,
    "t5": {
        "d_model": 32,
        "d_kv": 8,
        "d_ff": 64,
        "num_layers": 2,
        "num_heads": 4,
        "decoder_start_token_id": PAD,
    },
    "bart": {
        "d_model": 32,
        "init_std": 0.2,
        "forced_eos_token_id": None,
        **{f"{side}_layers": 1 for side in ("encoder", "decoder")},
        **{f"{side}_attention_heads": 4 for side in ("encoder", "decoder")},
        **{f"{side}_ffn_dim": 64 for side in ("encoder", "decoder")},
    },
}


def letter_tokenizer(frame="<s> $A", template=TEMPLATE):
    """One token for each of `LETTERS`, so that a text tells which tokens it was made of."""
    return _tokenizer(LETTERS, None, decoders.Fuse(), frame, template)


def byte_tokenizer():
    split = pre_tokenizers.ByteLevel(add_prefix_space=False)
    return _tokenizer(sorted(split.alphabet()), split, decoders.ByteLevel(), "<s> $A", None)


def sentencepiece_tokenizer():
    """Like Llama 2's, it drops the space at the start of what it decodes."""
    letters = LETTERS.replace(" ", "▁")
    return _tokenizer(letters, pre_tokenizers.Metaspace(), decoders.Metaspace(), "<s> $A", None)


def _tokenizer(letters, split, join, frame, template):
    core = Tokenizer(models.BPE({token: n for n, token in enumerate([*SPECIAL, *letters])}, []))
    core.pre_tokenizer, core.decoder = split, join
    core.add_special_tokens(list(SPECIAL))
    core.post_processor = processors.TemplateProcessing(
        single=frame, special_tokens=[("<s>", START), ("</s>", END)]
    )
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core,
        pad_token="<pad>",
        bos_token="<s>",
        eos_token="</s>",
        chat_template=template,
    )


class Tiny:
    """A model with random weights, saved in `folder`, and plain ways to ask it."""

    def __init__(self, folder, kind="llama", tokenizer=None, scorer=False, **changes):
        self.folder, self.tokenizer = str(folder), tokenizer or letter_tokenizer()
        settings = {**_SHAPES[kind], **_TOKENS, **({"num_labels": 1} if scorer else {}), **changes}
        config = transformers.AutoConfig.for_model(kind, vocab_size=len(self.tokenizer), **settings)
        auto = transformers.AutoModelForCausalLM
        if scorer:
            auto = transformers.AutoModelForSequenceClassification
        elif config.is_encoder_decoder:
            auto = transformers.AutoModelForSeq2SeqLM
        torch.manual_seed(0)
        self.model = auto.from_config(config).eval()
        self._load = load_scorer if scorer else load_model
        self.save()

    def save(self):
        self.model.save_pretrained(self.folder)
        self.tokenizer.save_pretrained(self.folder)

    @asynccontextmanager
    async def loaded(self):
        async with aclosing(await self._load(self.folder, lambda _: None)) as local:
            yield local

    def tokens(self, text):
        return self.tokenizer.encode(text, add_special_tokens=False)

    def reply_tokens(self, completion):
        """Of a completion that no stop string ended."""
        return self.tokens(completion.text) + ([] if completion.truncated else [END])

    def logps(self, prompt, reply):
        """A row for each token of `reply`, from one forward pass with no cache and no padding."""
        prompt = self.tokenizer.encode(prompt)
        if self.model.config.is_encoder_decoder:
            output = self.model(input_ids=torch.tensor([prompt]), labels=torch.tensor([reply]))
        else:
            output = self.model(input_ids=torch.tensor([prompt + reply[:-1]]))
        return output.logits[0, -len(reply) :].log_softmax(-1)

    def logp(self, prompt, reply):
        return self.logps(prompt, reply)[range(len(reply)), reply].sum().item()

    @torch.no_grad()
    def score(self, tokens):
        return self.model(input_ids=torch.tensor([tokens])).logits.item()

    def teach(self, examples, steps=150):
        """Trains it to follow each prompt with its reply, and saves it."""
        optimizer = torch.optim.Adam(self.model.parameters(), lr=5e-3)
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # More only wait for each other, on matrices this small.
        for _ in range(steps):
            for text, reply in examples:
                answer = [*self.tokens(reply), self.tokenizer.eos_token_id]
                (-self.logps(text, answer)[range(len(answer)), answer].mean()).backward()
            optimizer.step()
            optimizer.zero_grad()
        torch.set_num_threads(threads)
        self.save()


class Spy:
    """Records the forward passes that a model's thread makes, and can hold them or spoil them."""

    def __init__(self, monkeypatch, tiny):
        self.inputs = []
        self.after = lambda tokens: None
        """Runs when a pass has changed its cache, and may raise."""
        self.entered, self._gate = threading.Event(), threading.Semaphore(0)
        self._held = False
        forward = type(tiny.model).forward

        @functools.wraps(forward)
        def watched(model, *args, **inputs):
            if model is tiny.model:
                return forward(model, *args, **inputs)
            if self._held:
                self.entered.set()
                assert self._gate.acquire(timeout=120)
            tokens = inputs.get("input_ids", inputs.get("decoder_input_ids"))
            self.inputs.append(tokens)
            output = forward(model, *args, **inputs)
            self.after(tokens)
            return output

        monkeypatch.setattr(type(tiny.model), "forward", watched)

    @property
    def shapes(self):
        """Rows and tokens."""
        return [tuple(tokens.shape) for tokens in self.inputs]

    def hold(self):
        self._held = True
        self.entered.clear()

    def allow_one(self):
        self.entered.clear()
        self._gate.release()

    def let_go(self):
        self._held = False
        self._gate.release()
