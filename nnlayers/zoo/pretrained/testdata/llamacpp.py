"""Has the gguf package write tiny random models, and llama.cpp quantize, run and tokenize them.

python llamacpp.py write FOLDER    writes models/, types/ and tokenizers/
python llamacpp.py run FILE...     records models that another program wrote

Each FILE.gguf gets a FILE.gguf.npz with llama.cpp's results.
"""

import itertools
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import gguf
import llama_cpp
import numpy as np

TOKENS = 24
TEXTS = [
    "Hello  World, camelCase HTTPServer I'M he's 'tis 1234567 3.14 x2",
    " two\n\n\tif (a<=b) {`c`}/\n/ $5+6 ...  ",
    "naïve Ünï ½ 中文 한국어 🙂!!\r\n   1 \n",
    "<s>a<|end|> \nb<extra>c  <extra> </s>",
    "aaaaa      ab",
]
SPECIAL = ["<unk>", "<s>", "</s>", "<|endoftext|>", "<|end|>"]
SPLITS = ["default", "gpt-2", "smollm", "qwen2", "llama-bpe", "dbrx", "tekken", "gpt-4o", "deepseek-coder", "falcon"]
TYPES = ["F16", "BF16", "Q8_0", "Q4_0", "Q4_1", "Q5_0", "Q5_1", "Q4_K_M", "Q5_K_M", "Q6_K"]

random = np.random.default_rng(0)
Vocabulary = Callable[[gguf.GGUFWriter], int]


def add_tokens(writer: gguf.GGUFWriter, byte_tokens: list[str], others: list[str]) -> int:
    kind = gguf.TokenType
    writer.add_token_list([*SPECIAL, "<extra>", *byte_tokens, *others])
    types = [kind.UNKNOWN, *[kind.CONTROL] * 4, kind.USER_DEFINED, *[kind.BYTE] * len(byte_tokens), *[kind.NORMAL] * len(others)]
    writer.add_token_types(types)
    writer.add_bos_token_id(1)
    writer.add_eos_token_id(2)
    return len(types)


def sentencepiece(prefix: bool = True, name: str = "tiny") -> Vocabulary:
    """Has pieces of up to four ASCII characters, many with equal scores, and bytes for the rest."""

    def add(writer: gguf.GGUFWriter) -> int:
        text = ("▁" + "".join(TEXTS)).replace(" ", "▁")
        pieces = {text[i : i + n] for i in range(len(text)) for n in range(1, 5)}
        kept = sorted(p for p in pieces - set(SPECIAL) if p.replace("▁", "").isascii())
        count = add_tokens(writer, [f"<0x{b:02X}>" for b in range(256)], kept)
        writer.add_name(name)
        writer.add_tokenizer_model("llama")
        writer.add_token_scores((-random.integers(0, 20, count)).astype(float).tolist())
        writer.add_add_space_prefix(prefix)
        return count

    return add


def byte_level(split: str) -> Vocabulary:
    """Merges each part of the texts, so that the tokens show where the pre-tokenizer cut."""

    def add(writer: gguf.GGUFWriter) -> int:
        visible = [*range(33, 127), *range(161, 173), *range(174, 256)]
        hidden = (chr(256 + i) for i in itertools.count())
        chars = [chr(b) if b in visible else next(hidden) for b in range(256)]
        texts = ["".join(chars[b] for b in text.encode()) for text in TEXTS]
        pieces = {text[i : i + n] for text in texts for i in range(len(text)) for n in range(2, 5)}
        kept = sorted(pieces - set(chars) - set(SPECIAL), key=lambda p: (len(p), p))
        known = {*chars, *kept}
        writer.add_token_merges([f"{p[:i]} {p[i:]}" for p in kept for i in range(1, len(p)) if p[:i] in known and p[i:] in known])
        writer.add_tokenizer_model("gpt2")
        writer.add_tokenizer_pre(split)
        return add_tokens(writer, [], [*chars, *kept, "World"])  # no merge makes the last

    return add


@dataclass
class Model:
    name: str
    width: int = 64
    head: int = 16
    layers: int = 2
    tied: bool = False
    biased: tuple[str, ...] = ()
    factors: tuple[str, ...] = ()
    turned: int = 0
    fields: dict[str, int | float | str] = field(default_factory=dict)
    vocabulary: Vocabulary = field(default_factory=sentencepiece)

    def layer_shapes(self) -> dict[str, tuple[int, ...]]:
        w, queries, keys = self.width, 4 * self.head, 2 * self.head
        shapes = {"attn_norm": (w,), "attn_output": (w, queries), "ffn_norm": (w,), "ffn_up": (2 * w, w), "ffn_down": (w, 2 * w)}
        if self.name == "gpt2":
            return shapes | {"attn_qkv": (3 * w, w)}
        if self.name == "phi3":
            return shapes | {"attn_qkv": (queries + 2 * keys, w), "ffn_up": (4 * w, w)}
        shapes |= {"attn_q": (queries, w), "attn_k": (keys, w), "attn_v": (keys, w), "ffn_gate": (2 * w, w)}
        if self.name in ("qwen3", "gemma3"):
            shapes |= {"attn_q_norm": (self.head,), "attn_k_norm": (self.head,)}
        if self.name == "gemma3":
            shapes |= {"post_attention_norm": (w,), "post_ffw_norm": (w,)}
        return shapes

    def header(self) -> Mapping[str, int | float | str]:
        sizes = {"context_length": 64, "embedding_length": self.width, "feed_forward_length": 2 * self.width, "block_count": self.layers}
        if self.name == "gpt2":
            return sizes | {"attention.head_count": 4, "attention.layer_norm_epsilon": 1e-3}
        heads = {"head_count": 4, "head_count_kv": 2, "key_length": self.head, "value_length": self.head, "layer_norm_rms_epsilon": 1e-3}
        rope = {"rope.freq_base": 100.0, "rope.dimension_count": self.turned or self.head}
        return sizes | {f"attention.{key}": value for key, value in heads.items()} | rope | self.fields

    def write(self, path: Path) -> None:
        writer = gguf.GGUFWriter(path, self.name)
        for key, value in self.header().items():
            add = {int: writer.add_uint32, float: writer.add_float32, str: writer.add_string}[type(value)]
            add(f"{self.name}.{key}", value)
        table = (self.vocabulary(writer), self.width)
        shapes = {"token_embd": table, "output_norm": (self.width,)} | ({} if self.tied else {"output": table})
        if self.name == "gpt2":
            shapes["position_embd"] = (64, self.width)
        shapes |= {f"blk.{i}.{key}": shape for i in range(self.layers) for key, shape in self.layer_shapes().items()}
        for key, shape in shapes.items():
            values = random.standard_normal(shape) / np.sqrt(shape[-1]) if len(shape) == 2 else random.uniform(0.5, 1.5, shape)
            writer.add_tensor(f"{key}.weight", values.astype(np.float32))
            if key.endswith(self.biased):
                writer.add_tensor(f"{key}.bias", random.normal(0, 0.3, shape[0]).astype(np.float32))
        for key in self.factors:
            writer.add_tensor(f"{key}.weight", random.uniform(1, 4, (self.turned or self.head) // 2).astype(np.float32))
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()


def scaling(kind: str, factor: float) -> dict[str, int | float | str]:
    return {"rope.scaling.type": kind, "rope.scaling.factor": factor}


def models() -> dict[str, Model]:
    qkv, original = ("attn_q", "attn_k", "attn_v"), "rope.scaling.original_context_length"
    long = ("rope_factors_long", "rope_factors_short")
    return {
        "gpt2": Model("gpt2", tied=True, biased=("norm", "qkv", "attn_output", "up", "down"), vocabulary=byte_level("gpt-2")),
        "llama": Model("llama", biased=(*qkv, "attn_output", "gate", "up", "down"), fields=scaling("linear", 2.0)),
        "llama3": Model("llama", head=8, tied=True, factors=("rope_freqs",), vocabulary=byte_level("llama-bpe")),
        "qwen2": Model("qwen2", biased=qkv, fields=scaling("yarn", 4.0) | {original: 16}, vocabulary=byte_level("qwen2")),
        "qwen3": Model("qwen3", head=32, tied=True, vocabulary=byte_level("qwen2")),
        "gemma3": Model(
            "gemma3", layers=6, tied=True, fields=scaling("linear", 8.0) | {"attention.sliding_window": 5}, vocabulary=sentencepiece(False)
        ),
        "phi3": Model(
            "phi3", turned=12, factors=long, fields={original: 16, "rope.scaling.attn_factor": 1.2}, vocabulary=sentencepiece(name="Phi-3")
        ),
    }


def record(path: Path) -> None:
    """Saves the ids of each text, the logits of a row of ids, and the values of each tensor."""
    model = llama_cpp.Llama(str(path), n_ctx=64, logits_all=True, n_threads=1, n_threads_batch=1, verbose=False)
    ids = np.random.default_rng(1).integers(0, model.n_vocab(), TOKENS)
    model.eval(ids.tolist())
    results = {"ids": ids, "logits": model.scores[:TOKENS]}
    for i, text in enumerate(TEXTS):
        results[f"text.{i}"] = np.frombuffer(text.encode(), np.uint8)
        results[f"tokens.{i}"] = np.array(model.tokenize(text.encode(), add_bos=True, special=True))
    if path.parent.name == "types":
        results |= {t.name: gguf.dequantize(t.data, t.tensor_type) for t in gguf.GGUFReader(path).tensors}
    np.savez(f"{path}.npz", **results)  # type: ignore[arg-type, unused-ignore]


def write(folder: Path) -> None:
    for part in ("models", "tokenizers", "types"):
        (folder / part).mkdir()
    for name, model in models().items():
        model.write(folder / f"models/{name}.gguf")
    for split in SPLITS:
        Model("llama", layers=1, vocabulary=byte_level(split)).write(folder / f"tokenizers/{split}.gguf")
    whole = folder / "types/F32.gguf"
    Model("llama", width=256, head=64).write(whole)
    for kind in TYPES:
        settings = llama_cpp.llama_model_quantize_default_params()
        settings.ftype, settings.nthread = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}"), 1
        if llama_cpp.llama_model_quantize(bytes(whole), bytes(whole.with_stem(kind)), settings):
            raise RuntimeError(f"cannot quantize to {kind}")
    for path in folder.glob("*/*.gguf"):
        record(path)


if __name__ == "__main__":
    if sys.argv[1] == "write":
        write(Path(sys.argv[2]))
    else:
        for name in sys.argv[2:]:
            record(Path(name))
