"""Records Whisper. See zootest.py for the commands."""

from pathlib import Path
from typing import Any

import torch
import transformers
import zootest
from zootest import Model, Tensors

LANGUAGES = {"lang_to_id": {"<|en|>": 22, "<|de|>": 23, "<|fr|>": 24}, "task_to_id": {"translate": 25, "transcribe": 26}}


def whisper(controls: dict[str, Any], **settings: Any) -> Model:
    """Makes a model with windows of one second, 20 tokens of text and 51 timestamps."""
    stacks: dict[str, Any] = {
        f"{half}_{key}": size for half in ("encoder", "decoder") for key, size in [("layers", 1), ("attention_heads", 2), ("ffn_dim", 12)]
    }
    tokens: dict[str, Any] = {"pad_token_id": 20, "bos_token_id": 20, "eos_token_id": 20, "decoder_start_token_id": 21}
    sizes: dict[str, Any] = {"vocab_size": 79, "d_model": 8, "num_mel_bins": 6, "max_source_positions": 50, "max_target_positions": 24}
    model = transformers.WhisperForConditionalGeneration(transformers.WhisperConfig(**stacks, **tokens, **sizes, **settings))
    suppressed: dict[str, Any] = {"suppress_tokens": [1, 2, 21, 22, 23, 24, 25, 26], "begin_suppress_tokens": [3, 20]}
    timestamps: dict[str, Any] = {"no_timestamps_token_id": 27, "max_initial_timestamp_index": 5}
    model.generation_config = transformers.GenerationConfig(max_length=24, **tokens, **suppressed, **timestamps, **controls)
    return model


def save(model: Model, folder: Path) -> None:
    model.save_pretrained(folder)
    transformers.WhisperFeatureExtractor(feature_size=6, chunk_length=1).save_pretrained(folder)


def sound(count: int) -> Any:
    """Returns a rising tone that swells and fades, as the Go side makes it."""
    t = torch.arange(count).double() / 16000
    return (0.3 * (900 * t * (1 + t)).sin() * (5 * t).sin()).float().numpy()


def inputs(_: Model) -> Tensors:
    return {"labels": torch.tensor([[22, 26, 5, 7, 20, -100]])}


def run(model: Model, given: Tensors) -> Tensors:
    extract = transformers.WhisperFeatureExtractor.from_pretrained(model.name_or_path)
    window, config = extract.n_samples, model.generation_config
    model.model.encoder.embed_positions.requires_grad_(False)
    short = extract(sound(window - 10), sampling_rate=16000, return_tensors="pt").input_features
    result = model(short, labels=given["labels"])
    outputs = {"features": short[0], "logits": result.logits, "loss": result.loss}
    if window > 16000:  # a published model, which has nothing to say of a tone
        return outputs
    long = extract(sound(window * 9 // 2 + 77), sampling_rate=16000, return_tensors="pt", truncation=False, padding="longest")
    outputs["long features"] = long.input_features[0]
    cases: dict[str, tuple[torch.Tensor, dict[str, Any]]] = {"short": (short, {}), "long": (long.input_features, {})}
    cases["beams"] = (long.input_features, {"num_beams": 3})
    if config.is_multilingual:
        cases["translated"] = (long.input_features, {"language": "German", "task": "translate"})
    for name, (features, options) in cases.items():
        segments = model.generate(features, return_segments=True, **options)["segments"][0]
        text = [i for s in segments for i in s["tokens"].tolist() if i <= config.no_timestamps_token_id]
        outputs[name] = torch.tensor(text, dtype=torch.long)
        if name != "short":
            for s in segments:  # transformers ends an open segment at its own first timestamp, and Strut with its window
                if s["tokens"][-1] <= config.no_timestamps_token_id:
                    s["end"] = min(s["start"] + 1, features.shape[-1] / 100)
            outputs[name + " times"] = torch.tensor([[float(s["start"]), float(s["end"])] for s in segments])
    return outputs


TINY = {
    "multilingual": lambda: whisper(LANGUAGES | {"is_multilingual": True, "forced_decoder_ids": [[1, None], [2, 26]]}),
    "french": lambda: whisper(LANGUAGES | {"is_multilingual": True, "language": "french"}, tie_word_embeddings=False),
    "english": lambda: whisper({"is_multilingual": False, "forced_decoder_ids": [[1, 27]]}, activation_function="relu"),
}

if __name__ == "__main__":
    zootest.main(TINY, inputs, run, save=save)
