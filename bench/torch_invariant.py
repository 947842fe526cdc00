"""Times pretrained models under sumscope.torch.invariant, over eager PyTorch on as many threads.

It needs transformers and timm, and downloads MiniLM, distilgpt2 and ResNet-18. Each time is the
least of interleaved rounds. Each peak of memory is taken in a process of its own, and counts the
weights but not the libraries.
"""

import argparse
import contextlib
import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import timm
import torch
import transformers

import sumscope.torch

Work = Callable[[], object]
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MODES: dict[str, Callable[[], Any]] = {
    "eager": contextlib.nullcontext,
    "fused": lambda: sumscope.torch.invariant("fused"),
    "exact": sumscope.torch.invariant,
}


def tokens(*shape: int) -> Any:
    return torch.randint(1000, 20000, shape, generator=torch.Generator().manual_seed(0))


def minilm_inference() -> Work:
    model, ids = transformers.AutoModel.from_pretrained(MINILM), tokens(16, 64)
    work: Work = torch.no_grad()(lambda: model(ids, torch.ones_like(ids)))
    return work


def gpt2_generation() -> Work:
    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    ids = tokens(1, 1)
    how = {"max_new_tokens": 24, "min_new_tokens": 24, "do_sample": False, "pad_token_id": 0}
    return lambda: model.generate(ids, attention_mask=torch.ones_like(ids), **how)


def training(model: Any, loss: Callable[[], Any]) -> Work:
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5)

    def step() -> None:
        optimizer.zero_grad()
        loss().backward()
        optimizer.step()

    return step


def minilm_training() -> Work:
    model, ids = transformers.AutoModel.from_pretrained(MINILM), tokens(16, 64)
    labels = torch.arange(16)
    return training(
        model, lambda: torch.nn.functional.cross_entropy(model(ids).pooler_output, labels)
    )


def resnet_training() -> Work:
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).train()
    images, labels = torch.randn(8, 3, 224, 224), torch.arange(8)
    return training(model, lambda: torch.nn.functional.cross_entropy(model(images), labels))


CASES = {
    each.__name__: each
    for each in (minilm_inference, gpt2_generation, minilm_training, resnet_training)
}


def seconds(work: Work, mode: str) -> float:
    with MODES[mode]():
        start = time.perf_counter()
        work()
        return time.perf_counter() - start


def resident(field: str) -> int:
    found = re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    assert found
    return int(found[1])


def print_peak(case: str, mode: str) -> None:
    _ = transformers.BertModel, transformers.GPT2LMHeadModel  # These load on first use.
    before = resident("VmRSS")
    work = CASES[case]()
    Path("/proc/self/clear_refs").write_text("5")
    for _ in range(2):
        seconds(work, mode)
    print(resident("VmHWM") - before)


def peak(case: str, mode: str) -> int:
    return int(subprocess.check_output([sys.executable, __file__, case, "--peak-of", mode]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(CASES)}; by default all")
    parser.add_argument("--rounds", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--threads", default="1,2", help="default: %(default)s")
    parser.add_argument("--memory", action="store_true", help="measure the peaks, not the times")
    parser.add_argument("--peak-of", help=argparse.SUPPRESS)
    asked = parser.parse_args()
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    if asked.peak_of:
        return print_peak(asked.cases[0], asked.peak_of)
    for case in asked.cases or CASES:
        if asked.memory:
            eager, fused, exact = (peak(case, mode) for mode in MODES)
            print(f"{case:18}eager {eager >> 10} MiB", end="")
            print(f", fused {fused / eager:.2f}, exact {exact / eager:.2f}", flush=True)
            continue
        work = CASES[case]()
        for threads in map(int, asked.threads.split(",")):
            torch.set_num_threads(threads)
            rounds = [[seconds(work, mode) for mode in MODES] for _ in range(asked.rounds)]
            plain, fast, right = map(min, zip(*rounds, strict=True))
            print(f"{case:18}{threads} threads: eager {plain:.3f} s", end="")
            print(f", fused {fast / plain:.2f}, exact {right / plain:.2f}", flush=True)


if __name__ == "__main__":
    main()
