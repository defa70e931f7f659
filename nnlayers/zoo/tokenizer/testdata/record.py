"""Records what transformers makes of awkward texts.

record.py tiny FOLDER      trains a small tokenizer of each family, and records a few cases for it
record.py texts NAME N     prints the folder of a tokenizer, then N cases, as lines of JSON
record.py chars NAME N     does so for every code point, N to a case
"""

import gzip
import json
import random
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre
from transformers import AutoTokenizer
from transformers.utils import cached_file

Json = dict[str, Any]

PARTS = [
    *"the then there The THE cat cats tokens tokenizer unbelievable go Gopher do not".split(),
    *"'s 'S 't 're 'll n't 'ſ ' . , ! ? ... -- ## ##s _ $ ( ) 1 42 12345 3.14 ² ½ ٣ Ⅷ".split(),
    *"é É café İ ß ΟΔΟΣ Привет 中文 日本語 한국어 ｶﾞ ﬁ ㍿ ™ Ａ สวัสดี नमस्ते مرحبا Ġ ▁ ▁▁".split(),
    *"😀 👍🏽 🇩🇪 <0x41> <s </ [ aaaaaaa".split(),
    *[" "] * 25,
    *["  ", "     ", "\n", "\n\n", "\r\n", "\t", " \n ", "\x00", "\x01", "\x7f", "\x85", "\xa0"],
    *["\xad", "\u200b", "\u200d", "\u2028", "\u3000", "\ufeff", "\ufffd", "\U0010ffff", "e\u0301"],
    *["\u0301", "a\u0301\u0323", "\u1112\u1161\u11ab", "\u0344", "\u0f73", "\u0b47\u0b3e", "¨"],
]
LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
SPECIAL = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]


def awkward(rng: random.Random, added: list[str]) -> str:
    def part() -> str:
        kind = rng.random()
        if kind < 0.07 and added:
            return rng.choice(added)
        if kind < 0.12:
            return chr(rng.randrange(rng.choice([0x400, 0xD800])))
        return rng.choice(PARTS) * (rng.randrange(110) if kind > 0.998 else 1)

    return "".join(part() for _ in range(rng.randrange(1, 20)))


def case(tokenizer: Any, texts: list[str], **options: Any) -> Json:
    tokenizer.truncation_side = options.get("side", tokenizer.truncation_side)
    encoded = tokenizer(
        *([text] for text in texts),
        add_special_tokens=not options.get("bare"),
        split_special_tokens=options.get("untrusted", False),
        truncation=options.get("truncation", False),
        max_length=options.get("limit"),
        stride=options.get("stride", 0),
    ).encodings[0]
    windows = [encoded, *encoded.overflowing] if "stride" in options else [encoded]
    return options | {
        "texts": texts,
        "windows": [
            {
                "ids": w.ids,
                "types": w.type_ids,
                "offsets": w.offsets,
                "words": [-1 if word is None else word for word in w.word_ids],
            }
            for w in windows
        ],
    }


def text_cases(tokenizer: Any, count: int) -> Iterator[Json]:
    rng, size = random.Random(1), len(tokenizer)
    tokens = tokenizer.added_tokens_decoder
    added = [token.content for token in tokens.values()]
    yield {
        "roles": {r: tokenizer.convert_tokens_to_ids(t) for r, t in roles(tokenizer).items()},
        "padLeft": tokenizer.padding_side == "left",
        "maxLength": tokenizer.model_max_length if tokenizer.model_max_length < 1e9 else 0,
    } | case(tokenizer, [""])
    for i in range(count):
        texts = [awkward(rng, added) for _ in range(1 + (i % 3 == 0))]
        options: Json = {"bare": i % 7 == 0}
        if i % 4 == 0:
            side = rng.choice(["left", "right"])
            options |= {"limit": rng.randrange(9, 20), "truncation": "longest_first", "side": side}
        if i % 8 == 0 and len(texts) == 1:
            options["stride"] = rng.randrange(4)
        elif i % 8 == 0:
            options |= {"truncation": "only_second", "stride": 2}
            options["limit"] += len(tokenizer.tokenize(texts[0]))
        # Strut goes further than transformers where the model itself can find a special token.
        if i % 5 == 1 and type(tokenizer.backend_tokenizer.model).__name__ != "Unigram":
            options["untrusted"] = "limit" not in options
        result = case(tokenizer, texts, **options)
        ids = list(result["windows"][0]["ids"])
        for _ in range(i % 2 * 4):
            ids.insert(rng.randrange(len(ids) + 1), rng.randrange(rng.choice([size, 300])))
        yield result | decoded(tokenizer, ids)


def roles(tokenizer: Any) -> dict[str, str]:
    return {r: t for r, t in tokenizer.special_tokens_map.items() if isinstance(t, str)}


def decoded(tokenizer: Any, ids: list[int]) -> Json:
    texts = [tokenizer.decode(ids, skip_special_tokens=skip) for skip in (False, True)]
    return {"decode": ids, "decoded": texts}


def char_cases(tokenizer: Any, count: int) -> Iterator[Json]:
    codes = [c for c in range(0x110000) if not 0xD800 <= c < 0xE000]
    for start in range(0, len(codes), count):
        yield case(tokenizer, ["".join(f"a{c:c}1 " for c in codes[start : start + count])])


def charsmap() -> bytes:
    """Returns a SentencePiece table in which each node has a block of 256 units to itself."""
    rules = {"ﬁ": "fi", "\x01": "", "\n": " ", "e\u0301": "é", "Ａ": "A", "™": "TM"}
    units, blocks, texts = [256 << 10] + [0] * 511, {b"": 256}, b""
    for old, new in rules.items():
        key = old.encode()
        for n, byte in enumerate(key, 1):
            at = blocks[key[: n - 1]] ^ byte
            if key[:n] not in blocks:
                blocks[key[:n]] = len(units)
                units[at] = (at ^ len(units)) << 10 | (n == len(key)) << 8 | byte
                units += [0] * 256
        units[blocks[key]] = 1 << 31 | len(texts)
        texts += new.encode() + b"\0"
    return struct.pack(f"<{len(units) + 1}I", 4 * len(units), *units) + texts


def train(model: Any, options: Json | None = None, **stages: Any) -> Json:
    tokenizer, rng = Tokenizer(model), random.Random(2)
    for name, stage in stages.items():
        setattr(tokenizer, name, stage)
    trainer = getattr(trainers, type(model).__name__.replace("BPE", "Bpe") + "Trainer")
    settings = {"vocab_size": 330, "special_tokens": SPECIAL, "show_progress": False}
    corpus = [" ".join(rng.choices(PARTS[:70], k=8)) for _ in range(300)]
    tokenizer.train_from_iterator(corpus, trainer(**settings | (options or {})))
    tokenizer.add_tokens(
        [
            AddedToken("Gopher", normalized=True),
            AddedToken("cat", single_word=True, normalized=False),
            AddedToken("<|left|>", lstrip=True, special=True),
            AddedToken("<|right|>", rstrip=True, special=True),
        ]
    )
    result: Json = json.loads(tokenizer.to_str())
    return result


def with_bytes(file: Json) -> Json:
    vocab, names = file["model"]["vocab"], [f"<0x{b:02X}>" for b in range(256)]
    if isinstance(vocab, list):
        vocab += [[name, 0.0] for name in names]
    else:
        vocab |= {name: len(vocab) + i for i, name in enumerate(names)}
    file["model"]["byte_fallback"] = True
    return file


def families() -> dict[str, Json]:
    """Returns the files of each folder."""
    start = processors.TemplateProcessing("<s> $A", "<s> $A <s>:1 $B:1", [("<s>", 0)])
    alphabet = {"initial_alphabet": pre.ByteLevel.alphabet(), "vocab_size": 400}
    unmark = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    gpt2 = train(
        models.BPE(),
        alphabet,
        normalizer=norm.NFC(),
        pre_tokenizer=pre.ByteLevel(add_prefix_space=False),
        post_processor=processors.ByteLevel(),
        decoder=decoders.ByteLevel(),
    )
    llama3 = train(
        models.BPE(ignore_merges=True),
        alphabet,
        pre_tokenizer=pre.Sequence([pre.Split(Regex(LLAMA3), "isolated"), pre.ByteLevel(False, use_regex=False)]),
        post_processor=processors.Sequence([processors.ByteLevel(trim_offsets=False), start]),
        decoder=decoders.ByteLevel(),
    )
    del llama3["model"]["merges"][-30:]  # which leaves tokens that only ignore_merges finds
    llama2 = train(
        models.BPE(unk_token="<unk>", fuse_unk=True),
        normalizer=norm.Sequence([norm.Prepend("▁"), norm.Replace(" ", "▁")]),
        post_processor=start,
        decoder=decoders.Sequence([*unmark, decoders.Strip(" ", 1, 0)]),
    )
    llama2 = with_bytes(llama2)
    first = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first", "split": False}
    unigram = train(
        models.Unigram(),
        {"unk_token": "<unk>", "vocab_size": 150},
        normalizer=norm.Sequence([norm.Precompiled(charsmap()), norm.Replace(Regex(" {2,}"), " ")]),
        pre_tokenizer=pre.Metaspace(),
        decoder=decoders.Metaspace(),
    )
    bert = train(
        models.WordPiece(unk_token="<unk>"),
        {"special_tokens": [*SPECIAL, "[UNK]", "[CLS]", "[SEP]"]},
        normalizer=norm.BertNormalizer(),
        pre_tokenizer=pre.BertPreTokenizer(),
        post_processor=processors.BertProcessing(("</s>", 2), ("<s>", 0)),
        decoder=decoders.WordPiece(),
    )
    del bert["model"]["type"]
    affixes = {"continuing_subword_prefix": "##", "end_of_word_suffix": "</w>"}
    affixed = train(
        models.BPE(unk_token="<unk>", continuing_subword_prefix="##", end_of_word_suffix="</w>"),
        affixes,
        normalizer=norm.Sequence([norm.NFKC(), norm.Lowercase(), norm.Strip()]),
        pre_tokenizer=pre.Sequence([pre.Whitespace(), pre.Digits(True)]),
        decoder=decoders.BPEDecoder(),
    )
    words = train(
        models.WordLevel(unk_token="<unk>"),
        normalizer=norm.Sequence([norm.NFKD(), norm.StripAccents()]),
        pre_tokenizer=pre.Sequence(
            [
                pre.CharDelimiterSplit(" "),
                pre.Punctuation("merged_with_previous"),
                pre.Digits(),
                pre.Split(Regex(r"\p{Lu}|^\d"), "merged_with_next"),
                pre.Split(Regex(r"\S+"), "removed", invert=True),
            ]
        ),
    )
    whisper = ["<|startoftranscript|>", "<|de|>", "<|translate|>", "<|notimestamps|>", "<|0.00|>"]
    whisper[1:1] = ["<|en|>", "<|zh|>"]
    whisper.append("<|startofprev|>")
    t5 = json.loads(json.dumps(unigram))
    t5["model"]["vocab"][2:4] = unigram["model"]["vocab"][3:1:-1]  # T5's <unk> has the id 2
    merges = "".join(f"{a} {b}\n" for a, b in gpt2["model"]["merges"])
    plain = {"vocab.json": gpt2["model"]["vocab"], "merges.txt": "#version: 0.2\n" + merges}
    listed = {str(t["id"]): {k: t[k] for k in t if k != "id"} for t in gpt2["added_tokens"][::2]}
    spaced_mask = {"__type": "AddedToken", "content": "<mask>", "lstrip": True, "normalized": True}

    def folder(file: Json | None, model_type: str = "", name: str = "", **config: Any) -> Json:
        stated = {"tokenizer_class": name + "Tokenizer"} if name else {}
        files: Json = {"tokenizer_config.json": config | stated}
        files |= {"config.json": {"model_type": model_type}} if model_type else {}
        return files | ({"tokenizer.json": file} if file else {})

    return {
        "bert": folder(bert, "bert", do_lower_case=False, strip_accents=True, max_len=64),
        "bert-as-written": folder(bert, clean_up_tokenization_spaces=True, image_token="<img>"),
        "bert-plain": folder(None, "distilbert", tokenize_chinese_chars=False)
        | {
            "vocab.txt": "".join(token + "\n" for token in bert["model"]["vocab"]),
            "added_tokens.json": {"GoPher": 9000, "<new>": 9001},
            "special_tokens_map.json": {"additional_special_tokens": ["<new>", "<newer>"]},
        },
        "mpnet": folder(bert | {"added_tokens": []}, "mpnet"),
        "gpt2": folder(gpt2, "llama", "GPT2", added_tokens_decoder=listed, padding_side="left"),
        "gpt2-plain": folder(None, "gpt2", add_bos_token=True, add_prefix_space=True) | plain,
        "roberta": folder(gpt2, "roberta", add_prefix_space=True, model_max_length=512),
        "bart-plain": folder(None, "bart", mask_token=spaced_mask) | plain,
        "modernbert": folder(gpt2, "modernbert", "Bert", additional_special_tokens=["<x>"]),
        "qwen2": folder(gpt2, "qwen2", "Llama", eos_token="<|right|>", unk_token=None),
        "whisper": folder(None, "whisper", language="German", task="translate")
        | plain
        | {"added_tokens.json": {token: 9000 + i for i, token in enumerate(whisper)}},
        "llama3": folder(llama3, "llama", add_bos_token=False, bos_token="<s>"),
        "llama2": folder(llama2, "llama", "Llama"),
        "llama2-legacy": folder(llama2, "llama", "Llama", legacy=True),
        "llama2-no-prefix": folder(llama2, "llama", "Llama", add_prefix_space=False),
        "phi3": folder(llama2, "phi3", "Llama"),
        "mistral": folder(llama2 | {"normalizer": None, "pre_tokenizer": first}, "mistral", "Llama"),
        "gemma3": folder(llama2, "gemma3_text", extra_special_tokens={"boi_token": "<image>"}),
        "t5": folder(t5, "t5", extra_ids=3, clean_up_tokenization_spaces=True),
        "xlm-roberta": folder(unigram, "xlm-roberta"),
        "unigram-bytes": folder(with_bytes(json.loads(json.dumps(unigram)))),
        "bpe-affixes": folder(affixed),
        "word-level": folder(words),
    }


def record_tiny(root: Path) -> None:
    recorded = {}
    for name, files in families().items():
        texts = {f: v if isinstance(v, str) else json.dumps(v) for f, v in files.items()}
        with TemporaryDirectory() as folder:
            for file, text in texts.items():
                Path(folder, file).write_text(text)
            cases = list(text_cases(AutoTokenizer.from_pretrained(folder), 40))
        recorded[name] = {"files": texts, "cases": cases}
    (root / "recorded.json.gz").write_bytes(gzip.compress(json.dumps(recorded).encode(), mtime=0))


def main(command: str, name: str, count: str = "") -> None:
    if command == "tiny":
        return record_tiny(Path(name))
    tokenizer = AutoTokenizer.from_pretrained(name)
    is_local = Path(name).is_dir()
    print(json.dumps(name if is_local else str(Path(str(cached_file(name, "config.json"))).parent)))
    for result in {"texts": text_cases, "chars": char_cases}[command](tokenizer, int(count)):
        print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
