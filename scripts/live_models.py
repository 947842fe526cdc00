#!/usr/bin/env python3
"""Tries `fingerprint` and `diff` on live models of Keras, PaddlePaddle, Flax and Transformers.

    pip install . keras jax torch paddlepaddle flax transformers
    scripts/live_models.py [keras-jax] [keras-torch] [paddle] [linen] [nnx] [transformers]

The libraries are too heavy for CI. Each is tried in a process of its own. Exits 1 if a check fails.
"""

import functools
import importlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np

import sumscope

X = np.linspace(-1, 1, 32, dtype=np.float32).reshape(8, 4)
failures: list[str] = []


def check(claim: str, test: Callable[[], bool]) -> None:
    try:
        problem = "" if test() else "it is not so"
    except Exception as failure:
        problem = f"{type(failure).__name__}: {failure}"
    print(f"  FAILED {claim}: {problem}" if problem else f"  ok     {claim}", flush=True)
    if problem:
        failures.append(claim)


def is_same(a: Any, b: Any) -> bool:
    if not (found := sumscope.diff(a, b)).identical:
        raise AssertionError(found)
    return True


def agree(what: str, a: Any, b: Any) -> None:
    check(f"{what}: one digest", lambda: sumscope.fingerprint(a) == sumscope.fingerprint(b))
    check(f"{what}: identical", lambda: is_same(a, b))


def differ(what: str, a: Any, b: Any, *, by_digest: bool = True) -> None:
    if by_digest:
        check(f"{what}: two digests", lambda: sumscope.fingerprint(a) != sumscope.fingerprint(b))
    check(f"{what}: not identical", lambda: not sumscope.diff(a, b).identical)


def holds(model: Any, arrays: list[Any]) -> None:
    """The tensors are those that the library itself lists, whatever their names."""

    def digests(source: Any) -> list[str]:
        return sorted(each.digest for each in sumscope.fingerprint(source).tensors.values())

    check("every array is covered", lambda: digests(model) == digests(list(map(np.array, arrays))))


def one_ulp_up(x: Any) -> Any:
    moved = np.array(x)
    moved.flat[0] = np.nextafter(moved.flat[0], np.float32(np.inf))
    return moved


def is_one_ulp(a: Any, b: Any) -> None:
    def test() -> bool:
        found = sumscope.diff(a, b)
        ulps = [each.max_ulps for each in found.tensors.values() if each.status != "identical"]
        return (found.verdict, ulps) == ("rounding-sized", [1])

    check("one ulp is found", test)


def try_keras(backend: str) -> None:
    os.environ["KERAS_BACKEND"] = backend
    keras = importlib.import_module("keras")
    layers = keras.layers

    def make(seed: int = 0, activation: str = "relu", dtype: str | None = None) -> Any:
        keras.utils.set_random_seed(seed)
        inputs = keras.Input((4,))
        hidden = layers.Dense(64, activation, dtype=dtype)(inputs)
        inner = keras.Sequential([layers.BatchNormalization(), layers.Dropout(0.1, seed=1)])
        return keras.Model(inputs, layers.Dense(4)(inner(hidden)))

    def trained() -> Any:
        model = make()
        model.compile("adam", "mse")
        model.fit(X, X, verbose=0, shuffle=False)
        return model

    model = make()
    holds(model, model.get_weights())
    holds({"model": model}, model.get_weights())
    agree("built twice", model, make())
    agree("built twice, in a dict", {"model": model}, {"model": make()})
    agree("a layer", model.layers[1], make().layers[1])
    differ("another seed", model, make(1))
    differ("another seed, in a dict", {"model": model}, {"model": make(1)})
    differ("another activation", model, make(activation="tanh"), by_digest=False)
    nudged = make()
    nudged.set_weights([one_ulp_up(model.get_weights()[0]), *model.get_weights()[1:]])
    is_one_ulp(model, nudged)
    for what, each in ("new", model), ("bf16", make(dtype="bfloat16")), ("trained", trained()):
        each.save(f"{what}.keras")
        each.save_weights(f"{what}.weights.h5")
        agree(f"{what}, and its .keras", each, f"{what}.keras")
        agree(f"{what}, and its .weights.h5", each, f"{what}.weights.h5")
    model.save_weights("sharded.weights.json", max_shard_size=1.1e-6)
    agree("its shards", model, "sharded.weights.json")
    agree("loaded again", model, keras.saving.load_model("new.keras"))
    first, second = trained(), trained()
    agree("trained twice", first, second)
    agree("the optimizers", first.optimizer, second.optimizer)
    momentum = second.optimizer.variables[2]
    momentum.assign_add(np.ones(momentum.shape, np.float32))
    differ("another momentum", first, second)
    differ("another momentum, in a dict", [first], [second])
    differ("another momentum, in the optimizer", first.optimizer, second.optimizer)

    def times(factor: float, swap: bool = False) -> Any:
        inputs = keras.Input((4,))
        scaled = layers.Dense(4, kernel_initializer="ones")(inputs) * np.full(4, factor, "f4")
        return keras.Model(inputs, layers.Subtract()([inputs, scaled][:: -1 if swap else 1]))

    def compiled(loss: str) -> Any:
        made = make()
        made.compile("sgd", loss, metrics=[keras.metrics.MeanAbsoluteError()])
        return made

    def subclassed(table: Any) -> Any:
        def call(self: Any, x: Any) -> Any:
            return self.dense(x) * self.table

        keras.utils.set_random_seed(0)
        made = type("Own", (keras.Model,), {"call": call, "__module__": __name__})()
        made.dense, made.table = layers.Dense(4), np.full(4, table, "f4")
        made.compile("sgd", "mse")
        made.predict(X, verbose=0)
        return made

    cases: tuple[tuple[str, Callable[[Any], Any], Any, Any], ...] = (
        ("constant", times, 1, 2),
        ("wiring", functools.partial(times, 1), False, True),
        ("loss", compiled, "mse", "mae"),
        ("policy", lambda name: make(dtype=name), "float32", "mixed_bfloat16"),
        ("attribute", subclassed, 1, 2),
    )
    for what, build, one, other in cases:
        agree(f"the same {what}", build(one), build(one))
        differ(f"another {what}", build(one), build(other), by_digest=False)
    times(1).save("times.keras")
    check("built again, and the first's file", lambda: is_same(times(1), "times.keras"))
    agree("loaded, and its file", keras.saving.load_model("trained.keras"), "trained.keras")
    differ("another constant than its file's", times(2), "times.keras", by_digest=False)
    used = make()
    used.layers[2].layers[1](np.ones((1, 64), np.float32), training=True)
    differ("a dropout's generator has moved on", model, used, by_digest=False)
    kernel = make(dtype="bfloat16").layers[1].kernel
    wanted = sumscope.sum(keras.ops.cast(kernel, "float32"))
    check("a bf16 variable is summed", lambda: bool(sumscope.sum(kernel) == wanted))


def try_paddle() -> None:
    paddle = importlib.import_module("paddle")
    nn = paddle.nn

    def make(seed: int = 0, activation: Any = nn.ReLU) -> Any:
        paddle.seed(seed)
        return nn.Sequential(nn.Linear(4, 8), activation(), nn.BatchNorm1D(8), nn.Linear(8, 4))

    def trained() -> Any:
        with paddle.utils.unique_name.guard():
            model = make()
            adam = paddle.optimizer.Adam(parameters=model.parameters())
            model(paddle.to_tensor(X)).square().sum().backward()
            adam.step()
        return model, adam

    model = make()
    holds(model, [each.numpy() for each in model.state_dict().values()])
    agree("built twice", model, make())
    agree("its state dict", model, model.state_dict())
    differ("another seed", model, make(1))
    differ("another activation", model, make(activation=nn.Tanh), by_digest=False)
    nudged, cached = make(), make()
    nudged[0].weight.set_value(one_ulp_up(model[0].weight.numpy()))
    is_one_ulp(model, nudged)
    cached.register_buffer("cache", paddle.ones([2]), persistable=False)
    differ("a buffer that is not saved", model, cached, by_digest=False)
    (first, adam), (second, other_adam) = trained(), trained()
    agree("trained twice", [first, adam], [second, other_adam])
    short = {name: each.astype("bfloat16") for name, each in model.state_dict().items()}
    whole = {"model": first.state_dict(), "adam": adam.state_dict(), "epoch": 3}
    for name, live, state in (
        ("model.pdparams", model, model.state_dict()),
        ("bf16.pdparams", short, short),
        ("adam.pdopt", adam, adam.state_dict()),
        ("all.pdparams", {"model": first, "adam": adam, "epoch": 3}, whole),
    ):
        paddle.save(state, name)
        agree(name, live, name)
    agree("loaded again", model, paddle.load("model.pdparams"))
    counts = paddle.to_tensor([2**62, 2**62, 1])
    check("integers are summed in full", lambda: bool(sumscope.sum(counts) == 2**63 + 1))
    wanted = sumscope.sum(short["0.weight"].astype("float32"))
    check("bf16 is summed", lambda: bool(sumscope.sum(short["0.weight"]) == wanted))


def try_linen() -> None:
    jax, linen, optax = map(importlib.import_module, ("jax", "flax.linen", "optax"))
    flax, training = map(importlib.import_module, ("flax", "flax.training.train_state"))

    def network(boxed: bool = False) -> Any:
        start = linen.initializers.lecun_normal()
        start = linen.with_partitioning(start, (None, None)) if boxed else start
        return linen.Sequential([linen.Dense(8, kernel_init=start), linen.BatchNorm(True)])

    def make(seed: int = 0, boxed: bool = False) -> Any:
        return network(boxed).init(jax.random.key(seed), X)

    def state(rate: float = 0.1) -> Any:
        create = training.TrainState.create
        return create(apply_fn=network().apply, params=make()["params"], tx=optax.adam(rate))

    def stepped(old: Any) -> Any:
        return old.apply_gradients(grads=old.params)

    variables = make()
    holds(variables, jax.tree.leaves(variables))
    holds(make(boxed=True), jax.tree.leaves(variables))
    agree("made twice", variables, make())
    agree("made twice, with partitions", make(boxed=True), make(boxed=True))
    agree("frozen", variables, flax.core.freeze(variables))
    differ("another seed", variables, make(1))
    nudged = make()
    dense = nudged["params"]["layers_0"]
    dense["kernel"] = one_ulp_up(dense["kernel"])
    is_one_ulp(variables, nudged)
    saved = flax.serialization.to_bytes(variables)
    agree("restored from msgpack", variables, flax.serialization.msgpack_restore(saved))
    flat = flax.traverse_util.flatten_dict(variables, sep=".")
    np.savez("flat.npz", **flat)
    agree("flattened into an .npz", variables, "flat.npz")
    first = stepped(state())
    holds(first, jax.tree.leaves([first.params, first.opt_state]))
    agree("a training state", first, stepped(state()))
    differ("a training state a step on", first, stepped(first))
    differ("another learning rate", state(), state(0.2), by_digest=False)
    agree("a bound module", network().bind(variables), network().bind(make()))
    differ("a bound module of another seed", network().bind(variables), network().bind(make(1)))


def try_nnx() -> None:
    jax, nnx, optax = map(importlib.import_module, ("jax", "flax.nnx", "optax"))

    def make(seed: int = 0, rate: float = 0.1, activation: Any = nnx.relu) -> Any:
        rngs = nnx.Rngs(seed)
        norm, dropout = nnx.BatchNorm(8, rngs=rngs), nnx.Dropout(rate, rngs=rngs)
        return nnx.Sequential(nnx.Linear(4, 8, rngs=rngs), activation, norm, dropout)

    def trained(steps: int) -> Any:
        model = make()
        adam = nnx.Optimizer(model, optax.adam(0.1), wrt=nnx.Param)
        for _ in range(steps):
            adam.update(model, nnx.grad(lambda m: (m(X) ** 3).sum())(model))
        return model, adam

    model = make()
    leaves = jax.tree.leaves(nnx.state(model))
    holds(model, [jax.random.key_data(x) if "key" in str(x.dtype) else x for x in leaves])
    agree("built twice", model, make())
    agree("its state", model, nnx.state(model))
    agree("its state as a dict", model, nnx.to_pure_dict(nnx.state(model)))
    agree("split and merged", model, nnx.merge(*nnx.split(model)))
    differ("another seed", model, make(1))
    differ("another rate of dropout", model, make(rate=0.2), by_digest=False)
    differ("another activation", model, make(activation=nnx.gelu), by_digest=False)
    agree("with a lambda", *(make(activation=lambda x: 2 * x) for _ in range(2)))
    scaled = [make(activation=jax.jit(lambda x, n=n: n * x)) for n in (2, 3)]
    differ("another lambda", scaled[0], scaled[1], by_digest=False)
    nudged, used = make(), make()
    nudged.layers[0].kernel[...] = one_ulp_up(model.layers[0].kernel[...])
    is_one_ulp(model, nudged)
    used.layers[3](X)
    differ("a dropout's generator has moved on", model, used)
    agree("trained twice", trained(1), trained(1))
    differ("the optimizer a step on", trained(1)[1], trained(2)[1])
    wanted = sumscope.sum(np.array(model.layers[0].kernel[...]))
    check("a variable is summed", lambda: bool(sumscope.sum(model.layers[0].kernel) == wanted))


def try_transformers() -> None:
    torch, library = map(importlib.import_module, ("torch", "transformers"))
    sizes = {"num_hidden_layers": 2, "hidden_size": 16, "num_attention_heads": 2, "vocab_size": 50}
    sizes |= {"intermediate_size": 16, "num_key_value_heads": 2}

    def make(family: str, **options: Any) -> Any:
        torch.manual_seed(0)
        config = library.AutoConfig.for_model(family, **sizes, **options)
        return library.AutoModelForCausalLM.from_config(config)

    for family, option, one, other in (
        ("mistral", "sliding_window", 2, 100),
        ("llama", "rope_theta", 1e4, 2e4),
        ("gpt2", "scale_attn_by_inverse_layer_idx", False, True),
    ):
        model, again, changed = (make(family, **{option: each}) for each in (one, one, other))
        agree(f"{family}, built twice", model, again)
        differ(f"another {option}", model, changed, by_digest=False)
        torch.save(model, "whole.pt")
        check("its whole file", functools.partial(is_same, again, "whole.pt"))
        differ(f"another {option} than its file's", changed, "whole.pt", by_digest=False)
        model.save_pretrained(family)
        if family != "gpt2":  # which saves its tied weights once
            agree("its save_pretrained", model, f"{family}/model.safetensors")
        agree("saved, and built again", model, again)
        agree("loaded again", again, library.AutoModelForCausalLM.from_pretrained(family))
        model.eval()(torch.arange(8)[None])
        agree("used, and built again", model, again)


TRIALS: dict[str, Callable[[], None]] = {
    "keras-jax": functools.partial(try_keras, "jax"),
    "keras-torch": functools.partial(try_keras, "torch"),
    "paddle": try_paddle,
    "linen": try_linen,
    "nnx": try_nnx,
    "transformers": try_transformers,
}


def main(names: list[str]) -> int:
    if not set(names) <= set(TRIALS):
        print(__doc__, file=sys.stderr)
        return 2
    if len(names) != 1:
        runs = [subprocess.run([sys.executable, __file__, name]) for name in names or TRIALS]
        return int(any(each.returncode for each in runs))
    print(names[0], flush=True)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        TRIALS[names[0]]()
    return int(bool(failures))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
