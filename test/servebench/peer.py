"""The measurement of main.go, for one request at a time, in transformers."""

import time
from pathlib import Path

import torch
from transformers import BertConfig, BertModel


def peak_mb() -> int:
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 // 10**6


def main() -> None:
    config = BertConfig.from_dict({"hidden_size": 384, "intermediate_size": 1536, "num_hidden_layers": 6})
    model = BertModel(config).eval()
    Path("/proc/self/clear_refs").write_text("5")
    before = peak_mb()
    for number in range(1, 6):
        began = time.perf_counter()
        ids = torch.randint(config.vocab_size, (32, 256))
        with torch.inference_mode():
            states = model(ids, attention_mask=torch.ones_like(ids)).last_hidden_state
            torch.nn.functional.normalize(states.mean(1))
        print(f"round {number}: {time.perf_counter() - began:.3f} s, peak {peak_mb() - before} MB above the model's {before}")


main()
