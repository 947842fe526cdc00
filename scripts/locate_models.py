#!/usr/bin/env python3
"""Tries `sumscope locate` on libraries and launchers that are too heavy for CI.

Usage: scripts/locate_models.py [CASE...]

It needs `sumscope` and `torchrun` on the PATH, a C++ compiler, the package, and
`pip install transformers accelerate timm keras`. It downloads all-MiniLM-L6-v2, distilgpt2 and
resnet18. Each case is a function here, which this file runs when it is given `--as CASE`.
"""

import importlib
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import Any, NamedTuple

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
SENTENCES = [
    "The cat sat.",
    "A much longer sentence about the order of floating-point additions in a model.",
    "Hi",
    "Sums depend on their order, sadly.",
]


def seeded_torch() -> Any:
    torch = importlib.import_module("torch")
    torch.manual_seed(0)
    return torch


def show(model: Any) -> None:
    print("bits", importlib.import_module("sumscope").fingerprint(model.state_dict()).digest)


def minilm() -> None:
    torch, transformers = seeded_torch(), importlib.import_module("transformers")
    model = transformers.AutoModel.from_pretrained(MINILM).train()
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)
    batch = tokenizer(SENTENCES, padding=True, return_tensors="pt")
    optimizer = torch.optim.AdamW(model.parameters(), 2e-5)
    for _ in range(2):
        model(**batch).pooler_output.square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()
    show(model)


def trainer() -> None:
    transformers = importlib.import_module("transformers")
    transformers.set_seed(0)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(MINILM)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)
    rows = [{**tokenizer(text), "label": at % 2} for at, text in enumerate(SENTENCES * 2)]
    settings = transformers.TrainingArguments(
        os.environ.get("SUMSCOPE_RUN_FOLDER", "output"),
        per_device_train_batch_size=2,
        gradient_accumulation_steps=2,
        gradient_checkpointing=True,
        dataloader_num_workers=1,
        max_steps=2,
        use_cpu=True,
        save_strategy="no",
    )
    transformers.Trainer(model, settings, train_dataset=rows, processing_class=tokenizer).train()
    show(model)


def generation() -> None:
    transformers = importlib.import_module("transformers")
    model = transformers.AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2")
    tokenizer = transformers.AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    prompt = tokenizer(SENTENCES[0], return_tensors="pt")
    print(tokenizer.decode(model.generate(**prompt, max_new_tokens=3, do_sample=True)[0]))


def resnet() -> None:
    torch = importlib.import_module("torch")
    model = importlib.import_module("timm").create_model("resnet18.a1_in1k", pretrained=True)
    with torch.inference_mode():
        logits = model.eval()(torch.arange(3 * 64 * 64.0).sin().view(1, 3, 64, 64))
    print("bits", logits.numpy().tobytes().hex())


def keras(seeds: bool = True) -> None:
    os.environ["KERAS_BACKEND"] = "torch"
    np, library = importlib.import_module("numpy"), importlib.import_module("keras")
    library.utils.set_random_seed(0)
    layers = library.layers
    stack = [layers.Dense(32, "relu"), layers.Dropout(0.1), layers.LayerNormalization()]
    model = library.Sequential([library.Input((16,)), *stack, layers.Dense(1)])
    model.compile("adam", "mse")
    x = np.random.default_rng(0 if seeds else None).random((96, 16), "float32")
    model.fit(x, x.sum(1), batch_size=32, verbose=0)
    print("bits", [each.tobytes().hex()[:32] for each in model.get_weights()])


def keras_unseeded() -> None:
    keras(seeds=False)


def compiled() -> None:
    torch = seeded_torch()
    model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.GELU(), torch.nn.LayerNorm(8))
    optimizer, fast = torch.optim.SGD(model.parameters(), 0.1), torch.compile(model)
    for _ in range(2):
        fast(torch.randn(16, 8)).sin().sum().backward()
        optimizer.step()
    show(model)


EXTENSION = """
#include <random>
void fill(at::Tensor out) { *out.data_ptr<float>() = std::random_device()() % 65536; }
"""


def extension() -> None:
    torch, builder = seeded_torch(), importlib.import_module("torch.utils.cpp_extension")
    module = builder.load_inline("noisy", EXTENSION, functions=["fill"], extra_cflags=["-O0"])
    out = torch.empty(1)
    module.fill(out)
    print(out + 1)


class Case(NamedTuple):
    script: Callable[[], None] | list[str]
    """Or a whole command."""
    options: list[str]
    verdict: str
    culprit: tuple[str, str] | None = None
    steps: int | None = None


THREADS = ["--env", "OMP_NUM_THREADS=1,2"]
RANKS = os.path.abspath(os.path.dirname(__file__) + "/../tests/python/scripts/ranks.py")
TORCHRUN = ["torchrun", "--nproc-per-node", "2", "--master-addr", "127.0.0.1", RANKS]
CASES = {
    "minilm": Case(minilm, THREADS, "differ", ("native_layer_norm_backward", "threads")),
    "trainer": Case(trainer, [], "agree", steps=2),
    "generation": Case(generation, [], "differ", ("multinomial", "random")),
    "resnet": Case(resnet, [], "agree"),
    "keras": Case(keras, [], "agree", steps=3),
    "keras-unseeded": Case(keras_unseeded, [], "differ", ("lift_fresh", "input")),
    "torchrun": Case([*TORCHRUN, "sound"], [], "agree", steps=4),
    "torchrun-one-rank": Case([*TORCHRUN, "one-rank"], [], "differ", ("lift_fresh", "input")),
    "extension": Case(extension, [], "differ", ("noisy.fill", "unknown")),
    "compiled": Case(compiled, [], "incomplete", steps=2),
}


def passes(name: str, folder: str) -> bool:
    case, command = CASES[name], [sys.executable, os.path.abspath(__file__), "--as", name]
    command = case.script if isinstance(case.script, list) else command

    def run(*words: str) -> subprocess.CompletedProcess[str]:
        variables = {**os.environ, "OMP_NUM_THREADS": "1"}
        return subprocess.run(words, cwd=folder, env=variables, capture_output=True, text=True)

    done = run("sumscope", "locate", "--json", *case.options, "--", *command)
    if done.returncode > 1:
        print(done.stderr)
        return False
    found = json.loads(done.stdout)
    culprits = [(each["op"], each["cause"]) for each in found["culprits"]]
    is_right = (found["verdict"], next(iter(culprits), None)) == (case.verdict, case.culprit)
    is_right &= case.steps in (None, found["covered"]["steps"])
    if not case.culprit:
        traced, plain = (re.findall(r"bits .*", x) for x in (done.stderr, run(*command).stdout))
        is_right &= len(plain) == 1 and traced == plain * 2
    print(name, "passes:" if is_right else "FAILS:", found["verdict"], *dict.fromkeys(culprits))
    if not is_right:
        print(done.stdout)
    return is_right


if __name__ == "__main__":
    if sys.argv[1:2] == ["--as"] and callable(script := CASES[sys.argv[2]].script):
        script()
    else:
        with tempfile.TemporaryDirectory() as scratch:
            sys.exit(not all([passes(name, scratch) for name in sys.argv[1:] or CASES]))
