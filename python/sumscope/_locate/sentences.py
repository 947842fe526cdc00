"""What is said of each culprit: its cause, its error and its cures."""

import math
import os
import shlex
from typing import Any

Facts = dict[str, Any]

_INVARIANT = "sumscope's own sums: python -m sumscope.torch SCRIPT"
_CURES = {
    "deterministic": "torch.use_deterministic_algorithms(True)",
    "one thread": "one thread: torch.set_num_threads(1)",
    "copy": "a fresh copy of the input: x.clone(memory_format=torch.contiguous_format)",
    "invariant": _INVARIANT,
}
_ENTRIES = {
    "entry": "Other values came in here from Python or NumPy.",
    "pick": "Python gave this view another index, so it shows other values.",
    "number": "Python passed it another number.",
    "loader": "A data loader's worker handed over another batch.",
    "storage": "A tensor that was read here, from a file or another process, has other values, or "
    "the script picked another of them.",
    "empty": "Memory that was allocated here was read, and no operation had written all of it. It "
    "holds garbage, or what an extension or NumPy wrote.",
    "changed": "An input was changed in place by something that is no operation, such as NumPy, an "
    "extension or another thread.",
    "made": "An input that no traced operation made has other values. It came from a buffer, a "
    "file, an extension or another thread.",
    "chosen": "Python handed it other tensors, though each was made alike in both runs.",
    "collective": "Other values arrived from the other ranks, and none of them was seen to differ "
    "before.",
}


def place(found: Facts) -> str:
    """`train.py:12`"""
    if not found.get("file"):
        return "a line that is not known"
    return f"{short_path(found['file'])}:{found['line']}"


def short_path(path: str) -> str:
    return path.rpartition("site-packages/")[2].removeprefix(os.path.join(os.getcwd(), ""))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _differences(culprit: Facts) -> str:
    first, second = culprit["runs"]
    parts = []
    for name, (a, b) in culprit["differences"].items():
        if name == "threads":
            parts.append(f"{first} had {counted(a, 'thread')} and {second} had {b}")
        elif name == "layout":
            is_strides = [each[0] for each in a] != [each[0] for each in b]
            parts.append(f"the inputs had other {'strides' if is_strides else 'alignments'}")
        else:
            a, b = ("unset" if x is None else "+".join(x) if type(x) is list else x for x in (a, b))
            parts.append(f"{name} is {a} in {first} and {b} in {second}")
    text = "; ".join(parts)
    return text[0].upper() + text[1:] if text.startswith(("run", "the", "this")) else text


def _of_variation(culprit: Facts) -> str:
    replay, cause, second = culprit["replay"], culprit["cause"], culprit["runs"][1]
    if cause == "race":
        on = f"on the same inputs and {counted(replay['threads'], 'thread')}"
        if replay["varied"]:
            doubt = " An extension may also draw random numbers of its own." * (
                "::" in culprit["op"]
            )
            return f"Replayed {on}, it gave two results in {replay['replays']} calls.{doubt}"
        return f"Replayed {on}, in the same process, it did not give the bits of {second} again."
    known = f"{_differences(culprit)}. " if culprit["differences"] else ""
    if culprit["replayed"]:
        if replay["exact"]:
            return f"{known}Replayed each way on its saved inputs, it gave that run's bits."
        return f"{known}Replayed each way on the same inputs, it gave other bits."
    if culprit["is_opaque"]:
        tried = "What is inside it cannot be seen or replayed, so a race is not ruled out."
    elif replay.get("gives_own"):
        tried = f"Replayed here, it gave the bits of {second} every time, and never the other's."
    elif "gives_own" in replay:
        tried = f"Replayed here, it repeated, but did not give the bits of {second}."
    else:
        tried = f"It could not be replayed ({replay['failure']})" if "failure" in replay else ""
        tried = (
            tried or "It was not replayed, since its inputs were not saved"
        ) + ", so a race is not ruled out."
    return (known or "Nothing that was recorded differs between the runs. ") + tried


def _of_generator(culprit: Facts) -> str:
    seeds = culprit["seeds"]
    whose = (
        "PyTorch's generator"
        if culprit["generator"] == "global"
        else "The generator that it is given"
    )
    if None in seeds:
        text = "It drew random numbers in only one of the runs."
    elif seeds[0] == seeds[1]:
        text = (
            f"{whose} had the seed {seeds[0]} in both runs, but another state: something that was "
            "not seen drew from it, or set it."
        )
    else:
        text = f"{whose} had the seeds {seeds[0]} and {seeds[1]}: "
        text += "it is seeded too late, not alike, or not at all."
    if culprit["replayed"]:
        text += f" Replayed from the saved state, it gave the bits of {culprit['runs'][1]}."
    return text


def _of_control(culprit: Facts) -> str:
    called = [
        f"{run} called {op['op']} at {place(op)}" + (f" and {count - 1} more" if count > 1 else "")
        for run, op, count in zip(culprit["runs"], culprit["called"], culprit["extra"], strict=True)
        if op
    ]
    text = ", where ".join(called) if len(called) == 2 else f"only {called[0]}"
    return f"The runs took different paths: {text}."


def _hints(culprit: Facts) -> str:
    hints, said = culprit["hints"], []
    if culprit["how"] == "loader" and hints["worker_seed"]:
        said.append("The loader drew another seed for its workers; seed PyTorch before it starts.")
    if culprit["how"] in ("empty", "collective", "storage"):
        return " ".join(said)
    seeds = {"Python": "random.seed", "NumPy": "numpy.random.seed"}
    said += [
        f"{name}'s global generator has been used, and its state differs: see to {seeds[name]}."
        for name in hints["generators"] or ()
    ]
    if not said:
        unseeded = "a generator" if hints["generators"] is None else "a generator object"
        places = [f"a use of {name}" for name in hints["variables"]]
        places += [f"{unseeded} with no seed", "the clock", "a directory listing"]
        places += (
            ["a set of strings, as PYTHONHASHSEED is not fixed"] if hints["string_hash"] else []
        )
        said.append(f"Look for {', '.join(places[:-1])} or {places[-1]}.")
    return " ".join(said)


def _explanation(culprit: Facts) -> str:
    how = culprit["how"]
    if how in ("witness", "hidden"):
        return _of_variation(culprit)
    if how == "generator":
        return _of_generator(culprit)
    text = _of_control(culprit) if how == "control" else _ENTRIES[how]
    if use := culprit.get("first_use"):
        text += f" The first result that it changed is that of {use['op']} at {place(use)}."
    return f"{text} {_hints(culprit)}".strip() if "hints" in culprit else text


def _cure(name: str, culprit: Facts) -> str:
    if name == "seed":
        if culprit["generator"] == "global":
            return "torch.manual_seed(0) before this line"
        return "manual_seed(0) on that generator"
    if name != "pin":
        return _CURES[name]
    if "threads" in culprit["differences"]:
        return "the same thread count everywhere: torch.set_num_threads(N)"
    return f"the same {listed(list(culprit['differences']))} everywhere"


def _error(culprit: Facts) -> str:
    error = culprit["error"]
    names = dict(zip(("first", "second"), culprit["runs"], strict=True)) | {"replay": "a replay"}
    offs = listed([f"{names[name]} is off by {off:.2g}" for name, off in error["errors"].items()])
    which = f" of output {error['output']}" if len(culprit["outputs"]) > 1 else ""
    element = f"Element {error['index']}{which}" if error["index"] else "The result"
    true = f"{error['true']:.{17 if error['dtype'] == 'f64' else 10}g}"
    if "verdict" not in error:
        return f"{element} is {true} in f64; {offs}. No bound is known for this operation."
    text = f"{element} is a sum of {counted(error['terms'], 'term')}, which is {true}; {offs}. "
    bound = f"the bound for rounding in any order, {error['bound']:.2g}"
    wide = "f64" if error["dtype"] == "f64" else "f32"
    usual = f"twice the range of many real orders in {wide}, {error.get('usual', 0):.2g}"
    verdicts = {
        "rounding": f"That is within {bound}.",
        "suspect": f"That is within {bound}, but BEYOND {usual}: suspect a bug or a narrower type.",
        "narrow": f"That is within {bound}, but beyond {usual}: it may add in {error['dtype']}.",
        "bug": f"That is BEYOND {bound}: it is a bug, unless the kernel works in a narrower type.",
        "overflow": "The terms are large enough to overflow, so no bound holds.",
    }
    return text + verdicts[error["verdict"]]


def analysis_of(error: Facts) -> str:
    convert = f" --convert {error['dtype']}" if error["convert"] else ""
    return f"sumscope analyze {shlex.quote(error['file'])}{convert}"


def _finite(value: Any) -> Any:
    """JSON has no infinity."""
    if isinstance(value, dict):
        return {name: _finite(each) for name, each in value.items()}
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def with_sentences(findings: Facts) -> Facts:
    for each in findings["culprits"] + findings["later"] + findings["harmless"]:
        each["explanation"] = _explanation(each)
        tried = each["cures"].items()
        each["cures"] = [
            {"cure": name, "works": ok, "text": _cure(name, each)} for name, ok in tried
        ]
        if each["error"]:
            each["error"] = _finite(each["error"] | {"text": _error(each)})
    return findings
