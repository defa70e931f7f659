"""Writes real models as cases of TestONNX, with ONNX Runtime's results: python onnx_models.py DIR [NAME...].

Silero's file comes from the package silero-vad, and the others from Hugging Face.
"""

import sys
from collections.abc import Callable
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
import onnx
from huggingface_hub import hf_hub_download

from onnx_runtime import session_of, write_with_results

Case = tuple[onnx.ModelProto, dict[str, np.ndarray]]
RANDOM = np.random.default_rng(0)


def noise(*shape: int) -> np.ndarray:
    return RANDOM.standard_normal(shape, np.float32)


def minilm(file: str) -> Case:
    ids, mask = RANDOM.integers(1000, 20000, (2, 12)), np.arange(12) < [[12], [7]]
    model = onnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}"))
    return model, {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": 0 * ids}


def optimized() -> Case:
    """MiniLM with the fused ops that ONNX Runtime's optimizer for transformers puts in."""
    from onnxruntime.transformers.optimizer import optimize_model

    model, inputs = minilm("model.onnx")
    return optimize_model(model, num_heads=12, hidden_size=384, opt_level=0).model, inputs


def silero(rate: int) -> Case:
    model = onnx.load(str(distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx")))
    return model, {"input": noise(2, 576 * rate // 16000) / 10, "state": noise(2, 2, 128) / 10, "sr": np.array(rate)}


def piper() -> Case:
    model = onnx.load(hf_hub_download("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"))
    hello = np.array([[1, 0, 20, 0, 59, 0, 24, 0, 120, 0, 27, 0, 100, 0, 2]])
    return model, {"input": hello, "input_lengths": np.array([hello.size]), "scales": np.array([0, 1, 0], np.float32)}


def kokoro() -> Case:
    """Its vocoder takes the phase of empty bins, which is rounding noise. So ONNX Runtime's spectrum is stored."""
    model = onnx.load(hf_hub_download("onnx-community/Kokoro-82M-v1.0-ONNX", "onnx/model.onnx"))
    hello = np.array([[0, 50, 83, 54, 156, 57, 135, 0]])
    inputs = {"input_ids": hello, "style": noise(1, 256) / 10, "speed": np.ones(1, np.float32)}
    stft = next(node for node in model.graph.node if node.op_type == "STFT")
    model.graph.output.add(name=stft.output[0])
    spectrum = session_of(model).run([model.graph.output.pop().name], inputs)[0]
    model.graph.initializer.append(onnx.numpy_helper.from_array(spectrum, stft.output[0]))
    model.graph.node.remove(stft)
    return model, inputs


def exported(architecture: str, name: str, shape: tuple[int, ...]) -> Case:
    import torch
    import transformers

    model, x = getattr(transformers, architecture).from_pretrained(name).eval(), noise(*shape)
    sizes = {"x": {0: "batch", len(shape) - 1: "width"}}
    with NamedTemporaryFile(suffix=".onnx") as file:
        torch.onnx.export(model, (torch.from_numpy(x),), file.name, input_names=["x"], dynamic_axes=sizes, dynamo=False)
        return onnx.load(file.name), {"x": x}


CASES: dict[str, Callable[[], Case]] = {
    "minilm": partial(minilm, "model.onnx"),
    "minilm_int8": partial(minilm, "model_quantized.onnx"),
    "minilm_fused": optimized,
    "silero_16k": partial(silero, 16000),
    "silero_8k": partial(silero, 8000),
    "piper": piper,
    "kokoro": kokoro,
    "detr": partial(exported, "DetrForObjectDetection", "facebook/detr-resnet-50", (1, 3, 96, 128)),
    "wav2vec2": partial(exported, "Wav2Vec2ForCTC", "facebook/wav2vec2-base-960h", (1, 4000)),
}


if __name__ == "__main__":
    for case in sys.argv[2:] or CASES:
        write_with_results(Path(sys.argv[1]) / case, *CASES[case]())
