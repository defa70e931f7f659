"""Records what transformers' pipelines and sentence-transformers answer, in strut predict's JSON.

Without arguments it makes the tiny models here and writes recorded.json. With --stdin it answers
the cases on standard input.
"""

import json
import string
import sys
import wave
from pathlib import Path
from typing import Any

import numpy as np
import scipy.signal
import sentence_transformers
import torch
import transformers as hf
from PIL import Image
from transformers.pipelines.document_question_answering import select_starts_ends

Json = dict[str, Any]

pipeline: Any = hf.pipeline


def labels(found: list[Json], key: str = "label") -> Json:
    return {"labels": [{"label": f[key].strip(), "score": f["score"]} for f in found]}


def span(text: str, start: int, end: int, score: float) -> Json:
    return {"start": len(text[:start].encode()), "end": len(text[:end].encode()), "score": float(score)}


def answer(model: Any, tokenizer: Any, question: str, passage: str) -> Json:
    """transformers 5 has no pipeline for questions on plain text, but keeps its span search."""
    length = min(384, tokenizer.model_max_length)
    room = length - len(tokenizer(question).input_ids) - 1
    stride = min(128, room // 2)
    whole = tokenizer(passage, add_special_tokens=False).encodings[0]
    front = tokenizer(question).input_ids
    found = []
    for skip in range(0, max(len(whole.ids) - stride, 1), room - stride):
        part = [*whole.ids[skip : skip + room], tokenizer.sep_token_id]
        inputs = {"input_ids": torch.tensor([front + part])}
        if "token_type_ids" in tokenizer.model_input_names:
            inputs["token_type_ids"] = torch.tensor([[0] * len(front) + [1] * len(part)])
        out = model(**inputs)
        barred = np.array([[0] + [1] * (len(front) - 1) + [0] * (len(part) - 1) + [1]])
        logits = out.start_logits.numpy(), out.end_logits.numpy()
        starts, ends, scores, _ = select_starts_ends(*logits, barred, np.ones_like(barred))
        first, last = (whole.word_ids[t[0] - len(front) + skip] for t in (starts, ends))
        start, end = whole.word_to_chars(first)[0], whole.word_to_chars(last)[1]
        found.append({"answer": passage[start:end]} | span(passage, start, end, scores[0]))
    return max(found, key=lambda f: f["score"])


def listen(path: str) -> Any:
    with wave.open(path) as file:
        samples = np.frombuffer(file.readframes(file.getnframes()), np.int16) / 32768
        return scipy.signal.resample_poly(samples, 16000, file.getframerate()).astype(np.float32)


def run(case: Json) -> list[Json]:
    name, inputs, pair = case["model"], case["inputs"], case.get("pair")
    match case["task"]:
        case "embed":
            vectors = sentence_transformers.SentenceTransformer(name).float().encode(inputs)
            return [{"embedding": v.tolist()} for v in vectors]
        case "classify":
            p = pipeline("text-classification", name, top_k=None)
            pairs = [{"text": text, "text_pair": pair} for text in inputs]
            return [labels(found) for found in p(pairs)]
        case "choose" | "choose-each":
            p = pipeline("zero-shot-classification", name, multi_label=case["task"] == "choose-each")
            found = [zip(f["labels"], f["scores"], strict=True) for f in p(inputs, case["labels"])]
            return [labels([{"label": label, "score": score} for label, score in f]) for f in found]
        case "entities":
            p = pipeline("token-classification", name, aggregation_strategy="first")

            def entity(text: str, e: Json) -> Json:
                named = {"label": e["entity_group"], "text": text[e["start"] : e["end"]]}
                return named | span(text, e["start"], e["end"], e["score"])

            return [{"entities": [entity(text, e) for e in p(text)]} for text in inputs]
        case "answer":
            model = hf.AutoModelForQuestionAnswering.from_pretrained(name)
            tokenizer = hf.AutoTokenizer.from_pretrained(name)
            return [answer(model, tokenizer, text, case["pair"]) for text in inputs]
        case "fill":
            p = pipeline("fill-mask", name)
            return [labels(p(text), "token_str") for text in inputs]
        case "complete":
            p = pipeline("text-generation", name, return_full_text=False)
            greedy = {"do_sample": False, "max_new_tokens": 12, "clean_up_tokenization_spaces": False}
            return [{"text": p(text, **greedy)[0]["generated_text"]} for text in inputs]
        case "respond":
            model = hf.AutoModelForSeq2SeqLM.from_pretrained(name)
            tokenizer = hf.AutoTokenizer.from_pretrained(name)
            sources = [tokenizer(text, return_tensors="pt").input_ids for text in inputs]
            written = [model.generate(ids, max_new_tokens=12)[0] for ids in sources]
            return [{"text": tokenizer.decode(ids, skip_special_tokens=True)} for ids in written]
        case "classify-image":
            p = pipeline("image-classification", name)
            if p.model.config.model_type == "timm_wrapper":  # its names are in timm, not in the files
                p.model.config.id2label = {i: f"LABEL_{i}" for i in p.model.config.id2label}
            return [labels(found) for found in p(inputs)]
        case "embed-image":
            p = pipeline("image-feature-extraction", name, pool=True)
            return [{"embedding": p(path)[0]} for path in inputs]
        case "transcribe":
            p = pipeline("automatic-speech-recognition", name)
            sounds = [listen(path) for path in inputs]
            heard = [p(s, return_timestamps=len(s) > 30 * 16000, num_beams=1) for s in sounds]
            return [{"text": h["text"].strip()} for h in heard]
    raise ValueError(case["task"])


def save(name: str, model: Any, processor: Any) -> None:
    for key, weight in model.named_parameters():
        weight.normal_(1 if "norm.weight" in key.lower() else 0, 0.5)
    model.save_pretrained(name)
    processor.save_pretrained(name)


def make_models() -> None:
    pieces = [*string.ascii_lowercase, *("##" + c for c in string.ascii_lowercase), *".,?[]"]
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *pieces, "this", "example", "is"]
    tokenizer = hf.BertTokenizer({word: i for i, word in enumerate(words)}, model_max_length=48)
    sizes: Json = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2, "num_hidden_layers": 1}
    heads: dict[str, tuple[Any, list[str]]] = {
        "classifier": (hf.BertForSequenceClassification, ["contradiction", "neutral", "entailment"]),
        "reranker": (hf.BertForSequenceClassification, ["relevant"]),
        "entities": (hf.BertForTokenClassification, ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]),
        "answers": (hf.BertForQuestionAnswering, ["start", "end"]),
        "masked": (hf.BertForMaskedLM, []),
    }
    text: Json = {"vocab_size": len(words), "max_position_embeddings": 48}
    for name, (head, names) in heads.items():
        config = hf.BertConfig(**sizes, **text)
        if names:
            config.id2label, config.label2id = dict(enumerate(names)), {n: i for i, n in enumerate(names)}
        save(name, head(config), tokenizer)
    t5: Json = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2, "eos_token_id": 3}
    t5 |= {"vocab_size": len(words), "decoder_start_token_id": 2}
    save("t5", hf.T5ForConditionalGeneration(hf.T5Config(**t5)), tokenizer)
    vit = hf.ViTConfig(**sizes, image_size=8, patch_size=4, id2label={0: "cat", 1: "dog", 2: "emu"})
    processor = hf.ViTImageProcessor(size={"height": 8, "width": 8})
    save("vit-classifier", hf.ViTForImageClassification(vit), processor)
    save("vit", hf.ViTModel(vit), processor)
    for name, size in {"wide.png": (9, 14, 3), "tall.png": (12, 7, 3)}.items():
        Image.fromarray(np.random.default_rng(0).integers(0, 256, size, np.uint8)).save(name)


def tiny_cases() -> list[Json]:
    texts = ["Zoë met Ann, in Köln.", "a b", "", "is it 日 or so? we go on a bit"]
    passage = "Émile and a fox ran up a hill, to a den. An owl saw it all, as did a cat or two in a box by it."
    pictures = ["wide.png", "tall.png"]
    return [
        {"task": "embed", "model": "masked", "inputs": texts},
        {"task": "embed", "model": "../../sentence/testdata/dense", "inputs": ["a b", "C"]},
        {"task": "embed", "model": "../../sentence/testdata/poolings", "inputs": ["a b", "C"]},
        {"task": "classify", "model": "classifier", "inputs": texts},
        {"task": "classify", "model": "reranker", "inputs": texts, "pair": "a fox"},
        {"task": "choose", "model": "classifier", "inputs": texts[:2], "labels": ["art", "law", "x"]},
        {"task": "choose", "model": "classifier", "inputs": texts[:2], "labels": ["art"]},
        {"task": "choose-each", "model": "classifier", "inputs": texts[:2], "labels": ["art", "law"]},
        {"task": "entities", "model": "entities", "inputs": texts},
        {"task": "answer", "model": "answers", "inputs": ["who?", "is a fox up?"], "pair": passage[:30]},
        {"task": "answer", "model": "answers", "inputs": ["who?", "is a fox up?"], "pair": passage},
        {"task": "fill", "model": "masked", "inputs": ["a [MASK] ran.", "[MASK]"]},
        {"task": "complete", "model": "../../pretrained/testdata/gpt2", "inputs": texts[:2]},
        {"task": "respond", "model": "t5", "inputs": texts},
        {"task": "classify-image", "model": "vit-classifier", "inputs": pictures},
        {"task": "embed-image", "model": "vit", "inputs": pictures},
    ]


def answered(cases: list[Json]) -> str:
    lines = [json.dumps(case | {"want": run(case)}, ensure_ascii=False) for case in cases]
    return "[\n" + ",\n".join(lines) + "\n]\n"


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    torch.manual_seed(0)
    if sys.argv[1:] == ["--stdin"]:
        print(answered(json.load(sys.stdin)))
    else:
        make_models()
        Path("recorded.json").write_text(answered(tiny_cases()))
