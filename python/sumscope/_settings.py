"""What a live object holds that its checkpoint leaves out: all of it, but for `_NO_DATA`."""

import dataclasses
import functools
import sys
import types
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ._containers import columns_of, is_array, is_bare, is_instance, is_pandas_like

# Modes, automatic names, caches and paths, by where an object's class or a base is defined.
_NO_DATA = {
    "torch.nn": "training _compiled_call_impl _is_full_backward_hook _is_hf_initialized",
    "torch.nn.modules.rnn": "_flat_weights _flat_weight_refs",
    "torch.fx": "_graph _lineno_map _prologue_start meta",  # `_code` is what runs.
    "torch._dynamo": "dynamo_ctx get_compiler_config",
    "transformers": "name_or_path _name_or_path _commit_hash transformers_version",
    # Saving or loading sets these.
    "transformers.configuration_utils": "architectures dtype model_type",
    "transformers.modeling_utils": "_kernels_mode _use_kernels _weight_conversions",
    "transformers.generation": "_from_model_config _original_object_hash",
    "paddle.nn": "training _full_name _helper _built _name _op_recorder _weight_attr _bias_attr",
    "keras": "name built build quantize",
    # The loss and the optimizer are in the configuration.
    "keras.src.trainers": "history optimizer loss compiled stop_training stop_evaluating "
    "stop_predicting train_function test_function predict_function",
    "numpy": "zip fid f",
}


class Settings(NamedTuple):
    kind: str
    """Those of different kinds, such as two libraries' models, cannot be compared."""
    get: Callable[[], dict[str, Any]]
    is_all: bool = False
    """Whether they leave nothing of the object to be looked into."""


class Unreadable(Exception):
    """Stands where a part could not be had."""


def is_script(x: object) -> bool:
    """TorchScript keeps its state in C++, and shows all of it only in its file."""
    return is_instance(x, "torch.jit", "ScriptModule", "ScriptFunction")


def is_keras_model(x: object) -> bool:
    return hasattr(x, "save_weights") and hasattr(x, "get_weights")


def is_nnx_node(x: object) -> bool:
    return is_instance(x, "flax.nnx", "Pytree", "Module")


def is_function(x: object) -> bool:
    """Also one that a decorator such as `jax.jit` has made into an object, but not a method."""
    is_wrapped = hasattr(x, "__wrapped__") and not isinstance(x, types.MethodType)
    return callable(x) and (is_wrapped or isinstance(x, types.FunctionType))


def is_static(field: dataclasses.Field[Any]) -> bool:
    """Flax marks so the functions in a training state, and saves none of them."""
    return field.metadata.get("pytree_node") is False


def attributes_of(x: object) -> dict[str, Any]:
    """The public ones, and any that are arrays."""
    if isinstance(x, list | dict) and type(x).__module__.startswith("keras."):
        return {}  # Keras's containers know only what layer they are in.
    held = getattr(x, "__dict__", {}).items()
    return {key: value for key, value in held if not str(key).startswith("_") or is_array(value)}


def class_name(x: object) -> str:
    return f"{type(x).__module__}.{type(x).__qualname__}"


@functools.lru_cache(256)
def _without_data(kind: type) -> set[str]:
    homes = [f"{base.__module__}." for base in kind.__mro__]
    lists = [v for k, v in _NO_DATA.items() if any(home.startswith(f"{k}.") for home in homes)]
    return set(" ".join(lists).split())


def _with_data(x: object, attributes: dict[str, Any]) -> dict[str, Any]:
    kind: type = type(x)
    idle = _without_data(kind)
    return {key: value for key, value in attributes.items() if key not in idle}


def _of_module(x: Any) -> dict[str, Any]:
    held = vars(x)
    # A compiled model wraps itself in functions, which its pickle leaves out.
    if is_instance(x, "torch._dynamo", "OptimizedModule"):
        held = x.__getstate__()
    found: dict[str, Any] = {"__class__": class_name(x)}
    for key, value in _with_data(x, held).items():
        if key in ("_parameters", "_buffers", "_modules", "_sub_layers"):
            found |= value.items()
        elif key.startswith("_") and "_hooks" in key and isinstance(value, Mapping):
            found |= {key: list(value.values())} if value else {}  # The keys are ids.
        else:
            found[key] = value
    if is_instance(x, "torch.nn", "Sequential") or is_instance(x, "paddle.nn", "Sequential"):
        found["__order__"] = list(held.get("_modules") or held.get("_sub_layers") or ())
    return found


def renumbered(config: Any) -> Any:
    """Keras numbers its names through the whole process, so here they count from 0."""
    numbers: dict[str, str] = {}

    def visit(x: Any, key: str = "") -> Any:
        if isinstance(x, dict):
            if x.get("class_name") == "DTypePolicy":  # Its name is a type's.
                return x["config"]["name"]
            return {k: visit(v, k) for k, v in x.items() if k != "shared_object_id"}
        if isinstance(x, list | tuple):
            return [visit(each, key) for each in x]
        if isinstance(x, str) and key in ("name", "keras_history", "input_layers", "output_layers"):
            return numbers.setdefault(x, f"#{len(numbers)}")
        return x

    return visit(config)


def keras_config(x: Any) -> Any:
    """What `config.json` in its `.keras` file would hold."""
    return renumbered(sys.modules["keras"].saving.serialize_keras_object(x))


def _of_keras(x: Any) -> dict[str, Any]:
    found: dict[str, Any] = {"__class__": class_name(x)}
    try:
        found["__config__"] = keras_config(x)
    except Exception as failure:  # A user's `get_config` may refuse with any error.
        found["__config__"] = Unreadable(failure)
    if not hasattr(x, "weights"):
        return found
    # Such as the state of a dropout's generator.
    saved = set(map(id, x.weights))
    found["variables"] = [each for each in x.variables if id(each) not in saved]
    # The configuration of a user's own layer need not tell all.
    for place, layer in enumerate(x._flatten_layers()):
        if not type(layer).__module__.startswith("keras."):
            own = _with_data(layer, attributes_of(layer)).items()
            found[f"layers.{place}"] = {k: v for k, v in own if id(v) not in saved}
    return found


def _of_frame(x: Any, columns: list[tuple[Any, Any]]) -> dict[str, Any]:
    found = {
        "__columns__": [label for label, _ in columns],
        "__types__": [str(getattr(c, "dtype", None) or c.type) for _, c in columns],
    }
    if is_pandas_like(x):
        found["__names__"] = [list(x.index.names), list(x.columns.names)]
    if is_instance(x, "pyarrow", "Table", "RecordBatch"):
        found["__metadata__"] = [x.schema.metadata, *(field.metadata for field in x.schema)]
    return found


def _of_pytree(x: Any) -> Any:
    """JAX's account of a node, apart from its children."""
    tree = sys.modules["jax"].tree_util.tree_structure(x, is_leaf=lambda node: node is not x)
    return (tree.node_data() or (None, None))[1]


def _of_object(x: Any) -> dict[str, Any]:
    found: dict[str, Any] = {"__class__": class_name(x)}
    if is_nnx_node(x):
        found |= {k: v for k, v in attributes_of(x).items() if not _holds_arrays(v)}
    elif dataclasses.is_dataclass(x):
        is_module = is_instance(x, "flax.linen", "Module")
        names = [f.name for f in dataclasses.fields(x) if is_module or is_static(f)]
        found |= {name: getattr(x, name) for name in names if not is_module or name != "parent"}
        if not is_module:
            found |= {k: v for k, v in getattr(x, "__dict__", {}).items() if k.startswith("_")}
    elif isinstance(x, tuple):
        found["__fields__"] = getattr(x, "_fields", ())
    elif callable(getattr(x, "state_dict", None)):
        # An optimizer's other attributes are the model's weights, and handles.
        if not any(is_instance(x, m, "Optimizer") for m in ("torch.optim", "paddle.optimizer")):
            found |= getattr(x, "__dict__", {})
    elif "jax" in sys.modules:
        found["__static__"] = _of_pytree(x)
    return found


def _holds_arrays(x: Any) -> bool:
    return any(map(is_array, sys.modules["jax"].tree_util.tree_leaves(x)))


def settings_of(x: Any) -> Settings | None:
    """None for a plain container or a bare array."""
    if type(x) in (dict, list, tuple) or is_bare(x):
        return None
    package = type(x).__module__.partition(".")[0]
    if is_script(x):
        return Settings("script", dict, is_all=True)
    if is_instance(x, "keras", "Layer", "Optimizer"):
        return Settings("keras", lambda: _of_keras(x))
    if is_instance(x, "torch.nn", "Module") or is_instance(x, "paddle.nn", "Layer"):
        return Settings("module", lambda: _of_module(x), is_all=True)
    if package == "transformers" and hasattr(x, "to_diff_dict"):
        own = {"__class__": class_name(x)}
        return Settings("config", lambda: own | _with_data(x, vars(x)), is_all=True)
    if is_instance(x, "flax.nnx", "Variable"):
        return Settings("variable", lambda: {"__class__": class_name(x)} | x.get_metadata())
    if is_instance(x, "torch.nn", "Parameter"):
        return Settings("parameter", lambda: attributes_of(x))
    if (columns := columns_of(x)) is not None:
        return Settings(f"{package} frame", lambda: _of_frame(x, columns))
    if is_pandas_like(x):
        labels = {"__name__": x.name, "__type__": str(x.dtype), "__names__": list(x.index.names)}
        return Settings("series", lambda: labels)
    if is_instance(x, "polars", "Series") or is_instance(x, "xarray", "DataArray"):
        return Settings(f"{package} series", lambda: {"__name__": x.name})
    if is_array(x):
        return None
    if is_instance(x, "h5py", "Group"):
        return Settings("group", lambda: {"attrs": dict(x.attrs)})
    if isinstance(x, Mapping):
        held = {} if isinstance(x, dict) else attributes_of(x)
        return Settings("mapping", lambda: _with_data(x, held))
    return Settings("object", lambda: _of_object(x))
