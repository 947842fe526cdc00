"""Times sumscope's kernels, CUB's and PyTorch's on the first card, all by one method.

Usage: times.py LIBRARY FOLDER. It writes times.json there, which `sumscope advise --timings` reads.

Each sum is captured CALLS times in one CUDA graph, so that no host code is timed and every kernel
pays the same for its launch. The calls take turns on separate inputs. Before each launch of the
graph, a long read empties the L2 cache. The subjects of one input take turns too.
"""

import ctypes
import json
import statistics
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

CALLS = 10
SAMPLES = 7
# In the order of sumscope::dtype.
TYPES = {"f16": torch.float16, "bf16": torch.bfloat16, "f32": torch.float32, "f64": torch.float64}
LONGEST = 2**28
MATRIX = 2**26
WIDTHS = (16, 32, 64, 128, 256, 768, 1000, 1024, 4096, 32000, 50257)
COLUMNS = (4, 16, 128, 768, 4096, 50257)
TREES = ("gpu-block-atomic", "gpu-two-pass", "gpu-single-pass", "gpu-kahan")
DEFAULT_LAUNCH = {"grid": 528, "block": 256}
# Rows, columns, keys, and whether the keys follow Zipf's law, as the words of a text do.
KEYED = (
    (2**22, 1, 16, False),
    (2**24, 1, 100_000, False),
    (2**22, 1, 2**20, True),
    (2**20, 64, 100_000, False),
    (16384, 768, 50257, False),
    (16384, 768, 50257, True),
)

Call = Callable[[torch.Tensor], object]


@dataclass
class Subject:
    name: str
    call: Call
    output: torch.Tensor
    details: dict[str, Any] = field(default_factory=dict)


class Bench:
    def __init__(self, library: str, dtype: str) -> None:
        self.library = ctypes.CDLL(library)
        self.dtype = dtype
        self.all_right = True
        self.result = "f64" if dtype == "f64" else "f32"
        self.pool = torch.randn(2 * LONGEST, device="cuda").to(TYPES[dtype])
        # Read rather than written, since dirty lines would cost the next kernel their way out.
        self.filler = torch.ones(2**28, device="cuda")

    def empty(self, count: int, dtype: str | None = None) -> torch.Tensor:
        return torch.full((count,), torch.nan, dtype=TYPES[dtype or self.result], device="cuda")

    def ours(
        self,
        name: str,
        shape: tuple[int, int, int],
        accumulate: str | None = None,
        index: torch.Tensor | None = None,
    ) -> Subject:
        result = accumulate or (self.dtype if name == "gpu-atomic" else self.result)
        launch = DEFAULT_LAUNCH if name.startswith("gpu-") else {}
        # A 16-bit atomic needs the whole of its 4 bytes.
        output = self.empty(shape[0] * shape[2] + 1, result)[:-1]
        codes = [list(TYPES).index(dtype) for dtype in (self.dtype, result)]
        sizes = (ctypes.c_uint64 * 7)(*codes, *shape, *launch.values())
        size = ctypes.c_size_t()

        def queue(scratch: int, x: int) -> None:
            stream = torch.cuda.current_stream().cuda_stream
            keys = 0 if index is None else index.data_ptr()
            pointers = map(ctypes.c_void_p, (x, keys, output.data_ptr(), stream))
            status = self.library.sumscope_launch(
                name.encode(), sizes, ctypes.c_void_p(scratch), ctypes.byref(size), *pointers
            )
            if status != 0:
                raise RuntimeError(f"CUDA error {status} from {name} on {self.dtype} {shape}")

        queue(0, 0)
        scratch = torch.zeros(size.value, dtype=torch.uint8, device="cuda")
        details = {"conditions": launch, "accumulate": accumulate}
        details = {key: value for key, value in details.items() if value}
        return Subject(name, lambda x: queue(scratch.data_ptr(), x.data_ptr()), output, details)

    def pytorch(self, shape: tuple[int, int, int]) -> Subject:
        output = self.empty(shape[0] * shape[2])
        out = output.view(shape[0], shape[2])
        return Subject(
            "torch.sum", lambda x: torch.sum(x.view(shape), 1, dtype=out.dtype, out=out), output
        )

    def measure(self, count: int, subjects: list[Subject]) -> Iterator[dict[str, Any]]:
        """The first subject is exact. A time counts only if the sums are near to those."""
        pitch = -(-count // 256) * 256
        starts = [call % (len(self.pool) // pitch) * pitch for call in range(CALLS)]
        graphs = [torch.cuda.CUDAGraph() for _ in subjects]
        for subject, graph in zip(subjects, graphs, strict=True):
            subject.call(self.pool[:count])
            graph.capture_begin()
            for start in starts:
                subject.call(self.pool[start : start + count])
            graph.capture_end()
            subject.output.fill_(torch.nan)
            graph.replay()
            truth = subjects[0].output
            error = (subject.output - truth).norm().item()
            # One missing term in 10,000 would give about this error. A 16-bit total may stall.
            allowed = 0.01 * count**0.5
            if subject.output.element_size() > 2 and not error <= allowed:
                print(
                    f"{subject.name} is off by {error} on {count} {self.dtype}, {len(truth)} sums"
                )
                self.all_right = False
                return

        def timed(graph: torch.cuda.CUDAGraph) -> tuple[torch.cuda.Event, torch.cuda.Event]:
            start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            self.filler.sum()  # which also keeps the card busy until the graph is queued
            start.record()
            graph.replay()
            stop.record()
            return start, stop

        events = [[timed(graph) for graph in graphs] for _ in range(SAMPLES)]
        torch.cuda.synchronize()
        for subject, pairs in zip(subjects, zip(*events, strict=True), strict=True):
            times = [start.elapsed_time(stop) * 1e6 / CALLS / count for start, stop in pairs]
            low, median, high = statistics.quantiles(times, method="inclusive")
            yield {
                "kernel": subject.name,
                "dtype": self.dtype,
                "count": count,
                **subject.details,
                "ns_per_element": float(f"{median:.4g}"),
                "noise": float(f"{(high - low) / 2:.2g}"),
            }

    def cures(self, shape: tuple[int, int, int]) -> list[Subject]:
        usual = [self.ours("exact", shape), self.ours("fixed", shape), self.pytorch(shape)]
        return usual + self.widened(["fixed"], shape)

    def widened(self, names: Iterable[str], shape: tuple[int, int, int]) -> list[Subject]:
        return [self.ours(name, shape, "f64") for name in names if self.result != "f64"]

    def whole_arrays(self) -> Iterator[dict[str, Any]]:
        for count in (2**power for power in range(10, 29, 2)):
            shape = (1, count, 1)
            # An atomic for each element takes hundreds of times as long as the others.
            common = [*TREES, "gpu-atomic"] if count <= 2**20 else TREES
            subjects = [*self.cures(shape), self.ours("cub", shape)]
            subjects += [self.ours(name, shape) for name in common] + self.widened(TREES, shape)
            yield from self.measure(count, subjects)

    def axes(self) -> Iterator[dict[str, Any]]:
        for axis, widths in ((1, WIDTHS), (0, COLUMNS)):
            for width in widths:
                height = MATRIX // width
                shape = (height, width, 1) if axis == 1 else (1, height, width)
                subjects = self.cures(shape)
                if axis == 1 and self.dtype == self.result:
                    subjects.append(self.ours("cub-segmented", shape))
                for trial in self.measure(height * width, subjects):
                    yield trial | {"shape": [height, width], "axis": axis}

    def index_add(self, index: torch.Tensor, columns: int, keys: int) -> Subject:
        output = self.empty(keys * columns)
        out = output.view(keys, columns).squeeze(1)
        return Subject(
            "torch.index_add_",
            lambda x: out.zero_().index_add_(0, index, x.view(-1, columns).squeeze(1)),
            output,
        )

    def keyed(self) -> Iterator[dict[str, Any]]:
        for rows, columns, keys, zipf in KEYED:
            drawn = torch.rand(rows, dtype=torch.float64, device="cuda")
            index = ((keys + 1) ** drawn - 1 if zipf else keys * drawn).long().clamp(max=keys - 1)
            shape = (keys, rows, columns)
            names = ("exact-keyed", "atomic-keyed")
            subjects = [self.ours(name, shape, index=index) for name in names]
            # PyTorch adds only in the input's type.
            if self.dtype == self.result:
                subjects.append(self.index_add(index, columns, keys))
            text = f"{keys} {'Zipf' if zipf else 'uniform'}"
            for trial in self.measure(rows * columns, subjects):
                yield trial | {"shape": [rows, columns], "keys": text}


def main() -> int:
    library, folder = sys.argv[1:]
    card = torch.cuda.get_device_properties()
    trials: list[dict[str, Any]] = []
    gpu = {
        "name": card.name,
        "arch": f"sm_{card.major}{card.minor}",
        "sms": card.multi_processor_count,
        "l2_bytes": card.L2_cache_size,
        "torch": torch.__version__,
        "trials": trials,
    }
    all_right = True
    torch.manual_seed(1)
    torch.cuda.set_stream(torch.cuda.Stream())
    for dtype in ("f32", "bf16", "f64", "f16"):
        bench = Bench(library, dtype)
        for part in (bench.whole_arrays, bench.axes, bench.keyed):
            trials += part()
            text = json.dumps({"schema": 1, "machine": {}, "gpu": gpu}, separators=(",", ":"))
            Path(folder, "times.json").write_text(text.replace('{"kernel"', '\n{"kernel"') + "\n")
            print(f"{dtype}: {len(trials)} times so far")
        all_right = all_right and bench.all_right
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
