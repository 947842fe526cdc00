"""A live model meets a whole model's file as the file that it would write itself."""

import json
import os
import sys
import zipfile
from typing import Any

from . import _native
from ._containers import is_instance
from ._settings import is_script, renumbered


def joined(parent: str, key: object) -> str:
    return f"{parent}.{key}" if parent else str(key)


def whole_in(path: Any, models: dict[str, Any]) -> set[str]:
    """The names of the PyTorch models for which the file has more than a state dict."""
    marks = {
        joined(name, "__class__"): name
        for name, model in models.items()
        if is_instance(model, "torch.nn", "Module")
    }
    if not marks or not os.path.isfile(path):
        return set()
    probe = _native.in_memory("", [], [(mark, "") for mark in marks])
    found = _native.diff(_native.in_file(os.fsencode(path)), probe, tuple(marks), ())
    page = _native.diff_page(found, [])
    held = [value["name"] for value in json.loads(page[0])["values"] if value["a"] is not None]
    return {marks[mark] for mark in held if mark in marks}


def _as_saved(x: Any, name: str, whole: set[str]) -> Any:
    if name not in whole and callable(getattr(x, "state_dict", None)):
        return x.state_dict()
    if isinstance(x, dict) and name not in whole:
        return {key: _as_saved(item, joined(name, key), whole) for key, item in x.items()}
    if type(x) in (list, tuple):
        return [_as_saved(item, joined(name, i), whole) for i, item in enumerate(x)]
    return x


def save(x: Any, path: str, whole: set[str]) -> str:
    """Models that `whole` does not name are saved as their state dicts."""
    try:
        if is_script(x):
            x.save(path)
        else:
            sys.modules["torch"].save(_as_saved(x, "", whole), path)
    except Exception as failure:  # An object may refuse with any error.
        raise TypeError(
            f"the model cannot be saved whole, and so cannot be compared whole ({failure}); "
            "for its weights alone, pass state_dict()"
        ) from failure
    return path


def scripts_in(name: str, model: Any) -> dict[str, Any]:
    """The outermost ones."""
    if is_script(model):
        return {name: model}
    layers = model.named_children() if is_instance(model, "torch.nn", "Module") else ()
    return {k: v for key, each in layers for k, v in scripts_in(joined(name, key), each).items()}


def has_constants(path: str) -> bool:
    """Whether a TorchScript file has tensors in its code, as frozen weights are."""
    with zipfile.ZipFile(path) as archive:
        return any(name.split("/")[1] == "constants" for name in archive.namelist())


def keras_config_in(path: Any) -> Any:
    """None for any file but a `.keras` one."""
    if not os.path.isfile(path) or not zipfile.is_zipfile(path):
        return None
    with zipfile.ZipFile(path) as archive:
        if "config.json" not in archive.namelist():
            return None
        return renumbered(json.loads(archive.read("config.json")))
