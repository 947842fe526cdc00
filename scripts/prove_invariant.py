"""Holds pretrained models to each promise of sumscope.torch.invariant, by bits.

It needs transformers and timm, downloads four models, and takes some minutes. It exits 1 if a
promise fails. The digests that it prints are for comparing machines, or settings of
ATEN_CPU_CAPABILITY.
"""

import argparse
import contextlib
import copy
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import timm
import torch
import transformers
from torch.nn.functional import cross_entropy

import sumscope
from sumscope.torch import invariant

MODELS = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "distilgpt2": "distilbert/distilgpt2",
    "llama": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "resnet": "resnet18.a1_in1k",
}
TEXTS = [
    "Floating-point addition is not associative.",
    "Why?",
    "The same numbers give different sums on another thread count, and people lose days to it.",
    "A row should not depend on its batch.",
    "One",
    "Round once, at the very end, and the order cannot show.",
    "Most additions are inside matrix products.",
    "Padding adds only zeros.",
]
failures: list[str] = []


def expect(what: str, holds: bool, detail: str = "") -> None:
    print(f"  {'ok    ' if holds else 'FAILED'} {what}{detail and ': ' + detail}", flush=True)
    failures.extend([] if holds else [what])


def digest(x: Any) -> str:
    return str(sumscope.fingerprint(x).digest)[:16]


def same(a: Any, b: Any) -> bool:
    return digest(a.contiguous()) == digest(b.contiguous())


@contextlib.contextmanager
def threads(count: int) -> Iterator[None]:
    torch.set_num_threads(count)
    yield
    torch.set_num_threads(1)


class Text:
    def __init__(self, name: str) -> None:
        self.generates = name != "minilm"
        kind = transformers.AutoModelForCausalLM if self.generates else transformers.AutoModel
        self.model = kind.from_pretrained(MODELS[name], dtype=torch.float32)
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(MODELS[name])
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token

    def batch(self, rows: list[int], side: str = "right") -> Any:
        texts = [TEXTS[i] for i in rows]
        return self.tokenizer(texts, padding=True, padding_side=side, return_tensors="pt")

    def outputs(self, model: Any, rows: list[int], side: str = "right") -> list[Any]:
        batch = self.batch(rows, side)
        mask = batch["attention_mask"]
        found = model(**batch, position_ids=(mask.cumsum(1) - 1).clamp(min=0))[0]
        return [row[kept.bool()] for row, kept in zip(found, mask, strict=True)]

    def loss(self, model: Any, rows: list[int]) -> Any:
        batch = self.batch(rows)
        if not self.generates:
            return cross_entropy(model(**batch).pooler_output, torch.tensor(rows))
        labels = batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)
        return model(**batch, labels=labels).loss


class Images:
    generates = False

    def __init__(self, name: str) -> None:
        self.model = timm.create_model(MODELS[name], pretrained=True).eval()
        # PyTorch's own generator depends on the CPU.
        self.images = torch.from_numpy(np.random.default_rng(0).random((8, 3, 64, 64), "f"))

    def outputs(self, model: Any, rows: list[int], side: str = "right") -> list[Any]:
        layout = torch.channels_last if side == "left" else torch.contiguous_format
        images = self.images[rows].to(model.fc.weight.dtype, memory_format=layout)
        return list(model(images))

    def loss(self, model: Any, rows: list[int]) -> Any:
        return cross_entropy(model.train()(self.images[rows]), torch.tensor(rows))


def check_outputs(subject: Text | Images, mode: Callable[[], Any]) -> None:
    rows = list(range(8))
    truth = torch.cat(subject.outputs(copy.deepcopy(subject.model).double(), rows))
    for dtype in (torch.float32, torch.bfloat16):
        model = copy.deepcopy(subject.model).to(dtype)
        eager = torch.cat(subject.outputs(model, rows))
        with mode():
            alone = torch.cat([subject.outputs(model, [i])[0] for i in rows])
            with threads(2):
                batches = [torch.cat(subject.outputs(model, rows, s)) for s in ("left", "right")]
        holds = all(same(alone, each) for each in batches)
        expect(f"{dtype}: alone, and in both batches on two threads", holds, digest(alone))
        ours, theirs = (float((x - truth).norm() / truth.norm()) for x in (alone, eager))
        print(f"         relative error from f64 {ours:.2g}, and eager's {theirs:.2g}")


def check_generation(subject: Text, mode: Callable[[], Any]) -> None:
    def generate(rows: list[int]) -> Any:
        done = subject.model.generate(
            **subject.batch(rows, "left"),
            max_new_tokens=12,
            min_new_tokens=12,
            do_sample=False,
            output_logits=True,
            return_dict_in_generate=True,
            pad_token_id=subject.tokenizer.pad_token_id,
        )
        return done.sequences[0], torch.stack(done.logits, 1)[0]

    with mode():
        ids, alone = generate([0])
        expect("greedy generation at batch 1 and 8", same(alone, generate(list(range(8)))[1]))
        whole = subject.model(ids[None, :-1], use_cache=False).logits[0, -12:]
        expect("from the cache and from the whole prompt", same(alone, whole))


def fine_tuned(subject: Text | Images, mode: Callable[[], Any], steps: int, seed: int) -> str:
    model = copy.deepcopy(subject.model)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-5)
    order = np.random.default_rng(seed)
    with mode():
        for step in range(steps):
            rows = [(step + i) % 8 for i in range(4)]
            optimizer.zero_grad()
            subject.loss(model, order.permutation(rows).tolist() if seed else rows).backward()
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
    return digest(model.state_dict())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", help=f"of {', '.join(MODELS)}; by default all")
    parser.add_argument("--strategy", choices=["exact", "fused"], default="exact")
    parser.add_argument("--steps", type=int, default=20, help="of fine-tuning; default: 20")
    asked = parser.parse_args()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(1)

    def mode() -> Any:
        return invariant(asked.strategy)

    for name in asked.models or MODELS:
        print(name)
        subject = Images(name) if name == "resnet" else Text(name)
        with torch.no_grad():
            check_outputs(subject, mode)
            if isinstance(subject, Text) and subject.generates:
                check_generation(subject, mode)
        if asked.steps:
            permutes = asked.strategy == "exact"
            first = fine_tuned(subject, mode, asked.steps, 0)
            with threads(2):
                second = fine_tuned(subject, mode, asked.steps, int(permutes))
            what = (
                f"{asked.steps} steps on one thread, and on two{' with rows permuted' * permutes}"
            )
            expect(what, first == second, first)
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
