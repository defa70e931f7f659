"""The twin of main.go in llama.cpp, through the C interface that llama-cpp-python exposes."""

import argparse
import os
import re
import time
from pathlib import Path

import llama_cpp
import numpy as np

CHUNK = 512
CORES = len(os.sched_getaffinity(0))


def peak_megabytes() -> int:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 // 10**6


def start(path: Path, prompt: bytes, tokens: int) -> None:
    """Leaves out Python's own time and memory. The class Llama would add to both."""
    llama_cpp._logger.set_verbose(False)
    before, began = peak_megabytes(), time.perf_counter()
    llama_cpp.llama_backend_init()
    model = llama_cpp.llama_model_load_from_file(bytes(path), llama_cpp.llama_model_default_params())
    settings = llama_cpp.llama_context_default_params()
    settings.n_ctx, settings.n_threads, settings.n_threads_batch = CHUNK, CORES, CORES
    context, vocab = llama_cpp.llama_init_from_model(model, settings), llama_cpp.llama_model_get_vocab(model)
    loaded, times = time.perf_counter() - began, []
    ids = (llama_cpp.llama_token * CHUNK)()
    count = llama_cpp.llama_tokenize(vocab, prompt, len(prompt), ids, CHUNK, True, True)
    for _ in range(tokens):
        if llama_cpp.llama_decode(context, llama_cpp.llama_batch_get_one(ids, count)):
            raise RuntimeError("llama_decode failed")
        logits = np.ctypeslib.as_array(llama_cpp.llama_get_logits_ith(context, -1), (llama_cpp.llama_vocab_n_tokens(vocab),))
        ids[0], count = int(logits.argmax()), 1
        times.append(time.perf_counter() - began)
    print(f"loaded in {loaded * 1e3:.0f} ms, first token at {times[0] * 1e3:.0f} ms, peak {peak_megabytes() - before} MB")


def perplexity(path: Path, text: Path, chunks: int) -> None:
    model = llama_cpp.Llama(str(path), n_ctx=CHUNK, logits_all=True, n_threads=CORES, n_threads_batch=CORES, verbose=False)
    ids, losses = model.tokenize(text.read_bytes(), special=True), []
    for chunk in np.reshape(ids[: chunks * CHUNK], (chunks, CHUNK)):
        model.reset()
        model.eval(chunk.tolist())
        for logits, target in zip(model.scores[CHUNK // 2 : CHUNK - 1], chunk[CHUNK // 2 + 1 :], strict=True):
            shifted = logits - logits.max()
            losses.append(float(np.log(np.exp(shifted).sum()) - shifted[target]))
    print(f"perplexity {np.exp(np.mean(losses)):.4f} over {len(losses)} tokens; the text has {len(ids)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=["start", "perplexity"])
    parser.add_argument("model", type=Path)
    parser.add_argument("text", type=Path, nargs="?")
    parser.add_argument("--prompt", default="The capital of France is")
    parser.add_argument("--tokens", type=int, default=32)
    parser.add_argument("--chunks", type=int, default=8)
    args = parser.parse_args()
    if args.measure == "start":
        start(args.model, args.prompt.encode(), args.tokens)
    else:
        perplexity(args.model, args.text, args.chunks)
