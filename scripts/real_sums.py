"""Prints a real library's sums and means as JSON, for check_libraries.py.

    real_sums.py LIBRARY THREADS < jobs.json

It runs inside that library's environment, which for TensorFlow 1 means Python 3.6.
"""

import ctypes
import importlib
import json
import os
import sys
from typing import Any, Callable  # noqa: UP035

import numpy as np

# Called with an array, the name of its type, the operation and the axis.
Reduce = Callable[[Any, str, str, Any], Any]

NAMES = {"f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64"}


def typed(x: Any, dtype: str) -> Any:
    if dtype == "bf16":
        return x.astype(importlib.import_module("ml_dtypes").bfloat16)
    return x if x.dtype.name == NAMES[dtype] else x.astype(NAMES[dtype])


def by_slices(total: Callable[[Any], Any]) -> Reduce:
    def reduce(x: Any, dtype: str, op: str, axis: Any) -> Any:
        rows = typed(x, dtype)
        rows = rows.reshape(1, -1) if axis is None else np.moveaxis(rows, axis, -1)
        sums = np.array([total(row) for row in rows.reshape(-1, rows.shape[-1])])
        return sums if op == "sum" else sums / sums.dtype.type(rows.shape[-1])

    return reduce


def with_numpy(_threads: int) -> Reduce:
    return lambda x, dtype, op, axis: getattr(np, op)(typed(x, dtype), axis=axis)


def with_python(_threads: int) -> Reduce:
    return by_slices(lambda row: sum(row.astype("float64").tolist()))


def with_torch(threads: int) -> Reduce:
    torch = importlib.import_module("torch")
    torch.set_num_threads(threads)

    def reduce(x: Any, dtype: str, op: str, axis: Any) -> Any:
        tensor = torch.from_numpy(x).to(getattr(torch, NAMES[dtype]))
        return getattr(torch, op)(tensor, dim=axis).double().numpy()

    return reduce


def with_jax(threads: int) -> Reduce:
    cores = sorted(os.sched_getaffinity(0))
    if len(cores) < threads:
        sys.exit(f"JAX takes a thread for each core, and there are fewer than {threads}")
    os.sched_setaffinity(0, cores[:threads])
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)
    return lambda x, dtype, op, axis: getattr(jax.numpy, op)(typed(x, dtype), axis=axis)


def with_tensorflow(threads: int) -> Reduce:
    tf = importlib.import_module("tensorflow")
    if tf.__version__.startswith("1."):
        tf.enable_eager_execution(tf.ConfigProto(intra_op_parallelism_threads=threads))
    else:
        tf.config.threading.set_intra_op_parallelism_threads(threads)
    return lambda x, dtype, op, axis: getattr(tf, "reduce_" + op)(typed(x, dtype), axis).numpy()


def with_compiled(_threads: int) -> Reduce:
    library = ctypes.CDLL(os.environ["COMPILED_SUMS"])

    def total(row: Any) -> Any:
        row = np.ascontiguousarray(row)
        function = getattr(library, row.dtype.name)
        function.restype = ctypes.c_double
        return row.dtype.type(function(ctypes.c_void_p(row.ctypes.data), ctypes.c_long(row.size)))

    return by_slices(total)


def main() -> None:
    reduce = globals()["with_" + sys.argv[1]](int(sys.argv[2]))
    answers = []
    for job in json.load(sys.stdin):
        arrays = np.load(job["path"])
        found = {n: reduce(arrays[n], job["dtype"], job["op"], job["axis"]) for n in arrays.files}
        answers.append({n: np.ravel(v).astype("float64").tolist() for n, v in found.items()})
    # json.dump would take the slow encoder, which is written in Python.
    print(json.dumps(answers))


if __name__ == "__main__":
    main()
