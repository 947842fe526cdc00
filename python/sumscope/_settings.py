"""What a live object holds that its checkpoint leaves out. Only two live objects can compare it."""

import dataclasses
import sys
import types
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ._containers import columns_of, is_array, is_bare, is_instance, is_pandas_like


class Settings(NamedTuple):
    kind: str
    """Those of different kinds, such as two libraries' models, cannot be compared."""
    get: Callable[[], dict[str, Any]]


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
    held = getattr(x, "__dict__", {}).items()
    return {key: value for key, value in held if not str(key).startswith("_") or is_array(value)}


def class_name(x: object) -> str:
    return f"{type(x).__module__}.{type(x).__qualname__}"


def _is_data(x: object, depth: int = 0) -> bool:
    """Numbers and arrays, but not names, paths or handles, which differ between equal models."""
    if isinstance(x, list | tuple | dict):
        items = x.values() if isinstance(x, dict) else x
        return depth < 4 and bool(x) and all(_is_data(item, depth + 1) for item in items)
    return isinstance(x, int | float) or is_array(x)


def _data_attributes(x: object) -> dict[str, Any]:
    return {key: value for key, value in attributes_of(x).items() if _is_data(value)}


def _of_module(model: Any) -> dict[str, Any]:
    if is_instance(model, "torch.nn", "Module"):
        layers = model.named_modules()
    else:
        layers = model.named_sublayers(include_self=True)
    saved = set(model.state_dict())
    found: dict[str, Any] = {}
    for name, layer in layers:
        prefix = name + "." if name else ""
        own = _data_attributes(layer) | dict(layer._buffers.items())
        own.pop("training", None)
        own["__class__"] = f"{type(layer).__name__}({layer.extra_repr()})"
        found |= {prefix + key: value for key, value in own.items() if prefix + key not in saved}
    return found


def _unnamed(config: Any) -> Any:
    """Keras numbers its layers' names through the whole process."""
    if isinstance(config, dict):
        numbered = ("name", "shared_object_id", "keras_history")
        return {key: _unnamed(value) for key, value in config.items() if key not in numbered}
    return [_unnamed(each) for each in config] if isinstance(config, list | tuple) else config


def _of_keras(x: Any) -> dict[str, Any]:
    found: dict[str, Any] = {"__class__": type(x).__name__}
    if layers := getattr(x, "layers", None):
        found["layers"] = [_of_keras(layer) for layer in layers]
    elif getattr(type(x).get_config, "_is_default", False):
        found["config"] = _data_attributes(x)
    else:
        found["config"] = _unnamed(x.get_config())
    if optimizer := getattr(x, "optimizer", None):
        found["optimizer"] = _of_keras(optimizer) | {"variables": optimizer.variables}
    if not layers and hasattr(x, "weights"):
        # Such as the state of a dropout's generator.
        saved = set(map(id, x.weights))
        found["variables"] = [each for each in x.variables if id(each) not in saved]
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
    elif isinstance(x, tuple):
        found["__fields__"] = getattr(x, "_fields", ())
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
    if is_instance(x, "keras", "Layer", "Optimizer"):
        return Settings("keras", lambda: _of_keras(x))
    if is_instance(x, "torch.nn", "Module") or is_instance(x, "paddle.nn", "Layer"):
        return Settings("module", lambda: _of_module(x))
    if is_instance(x, "flax.nnx", "Variable"):
        return Settings("variable", lambda: {"__class__": class_name(x)} | x.get_metadata())
    if is_instance(x, "torch.nn", "Parameter"):
        return Settings("parameter", lambda: _data_attributes(x))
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
        return Settings("mapping", lambda: {} if isinstance(x, dict) else _data_attributes(x))
    return Settings("object", lambda: _of_object(x))
