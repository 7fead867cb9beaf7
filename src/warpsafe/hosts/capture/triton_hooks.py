"""Becomes Triton's driver. Triton compiles each kernel to PTX, and the command runs it on the program's CPU tensors."""

from __future__ import annotations

import struct
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from . import gate, host_memory, ptx_notes

ARCHITECTURE = 80  # the newest for which Triton writes no `wgmma` and no bulk copies
MOST_THREADS = 1024
REGISTERS = 32  # of a thread; programs size their grids by it, and it bears on nothing else
# An A100's, in Triton's words.
PROPERTIES = {
    "max_shared_mem": 166_912,
    "max_num_regs": 65_536,
    "multiprocessor_count": 108,
    "warpSize": 32,
    "sm_clock_rate": 1_410_000,
    "mem_clock_rate": 1_215_000,
    "mem_bus_width": 5120,
}
FLOATS = {"fp16": "e", "fp32": "f", "f32": "f", "fp64": "d"}
SCRATCH = ("global_scratch", "profile_scratch")  # the pointers that Triton appends to the parameters
SHARED_MEMORY = "global_smem"


class TritonParameter(NamedTuple):
    name: str
    type: str  # such as `*fp16` or `i32`
    value: Any


def hook(triton: Any) -> None:
    if host_memory.is_wanted("Triton"):
        triton.runtime.driver.set_active(Driver(triton))


class Driver:
    def __init__(self, triton: Any) -> None:
        self._triton = triton
        self.utils = Utilities()

    def launcher_cls(self, source: Any, metadata: Any) -> Launcher:
        return Launcher(self._triton, source, metadata)

    def get_current_target(self) -> Any:
        return import_module("triton.backends.compiler").GPUTarget("cuda", ARCHITECTURE, PROPERTIES["warpSize"])

    def get_device_capability(self, device: object = None) -> tuple[int, int]:
        return divmod(ARCHITECTURE, 10)

    def get_current_device(self) -> int:
        return 0

    def set_current_device(self, device: object) -> None:
        pass

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        return import_module("torch").device("cpu")

    def get_benchmarker(self) -> Callable[..., Any]:
        """For the autotuner. Each configuration runs once, and so is checked; they tie, and the first is kept."""

        def benchmark(launch: Callable[[], object], *, quantiles: Sequence[float] = (), **_: object) -> Any:
            launch()
            return [1.0] * len(quantiles) if quantiles else 1.0

        return benchmark

    def get_device_interface(self) -> Any:
        return Timing

    def get_empty_cache_for_benchmark(self) -> None:
        pass

    def clear_cache(self, cache: object) -> None:
        pass


class Utilities:
    def get_device_properties(self, device: object) -> dict[str, int]:
        return dict(PROPERTIES)

    def load_binary(self, name: str, *_: object) -> tuple[str, str, int, int, int]:
        """A module and a function, the registers used and spilled, and the most threads."""
        return name, name, REGISTERS, 0, MOST_THREADS

    def unload_module(self, module: object) -> None:
        pass

    def set_printf_fifo_size(self, size: int) -> None:
        pass


class Timing:
    """What `do_bench` asks of `torch.cuda`. A launch is over when it returns."""

    class Event:
        def __init__(self, **_: object) -> None:
            self._seconds = 0.0

        def record(self) -> None:
            self._seconds = time.perf_counter()

        def elapsed_time(self, end: Timing.Event) -> float:
            return 1000 * (end._seconds - self._seconds)

    @staticmethod
    def synchronize() -> None:
        pass

    @staticmethod
    def current_device() -> int:
        return 0


class Launcher:
    """Of one compiled kernel."""

    def __init__(self, triton: Any, source: Any, metadata: Any) -> None:
        self._triton = triton
        self._source = source
        self._metadata = metadata
        self._is_python = hasattr(source, "fn")  # or else it is a file of Triton's own IR
        self._text = ""

    def __call__(self, x: int, y: int, z: int, _stream: object, _function: object, _packed: object, *rest: Any) -> None:
        description, on_entry, on_exit, *values = rest
        if on_entry:
            on_entry(description)
        if x * y * z > 0:
            self._launch([int(x), int(y), int(z)], values)
        if on_exit:
            on_exit(description)

    def _launch(self, groups: list[int], values: Sequence[Any]) -> None:
        metadata = self._metadata
        signature = self._source.signature.items()
        parameters = [each for (name, type), x in zip(signature, values) for each in _flattened(str(name), type, x)]  # noqa: B905
        count = groups[0] * groups[1] * groups[2]
        scratch = [bytearray(count * getattr(metadata, f"{name}_size", 0)) for name in SCRATCH]
        parameters += (TritonParameter(name, "*i8", memory or None) for name, memory in zip(SCRATCH, scratch))  # noqa: B905
        self._text = self._text or self._annotated(parameters)
        arguments = list(map(_argument, parameters[: len(ptx_notes.parameter_sizes(self._text, metadata.name))]))
        launch = {
            "language": "ptx",
            "name": metadata.name,
            "source": self._text,
            "architecture": f"{ARCHITECTURE}0",
            "groups": groups,
            "group_size": [metadata.num_warps * PROPERTIES["warpSize"]],
            "shared_bytes": metadata.shared,
            "arguments": arguments,
            "callers": gate.callers(self._triton),
            "options": ptx_notes.options_to_quote(self._source.fn.fn.__code__.co_filename) if self._is_python else [],
        }
        host_memory.execute(launch, _living_tensors())

    def _annotated(self, parameters: Sequence[TritonParameter]) -> str:
        name = self._metadata.name
        files = import_module("triton.runtime.cache").get_cache_manager(self._metadata.hash)
        path = files.get_file(f"{self._source.name[:150]}.ptx")
        if not path:
            raise gate.LaunchStoppedError(f"warpsafe needs the PTX of `{name}`; unset TRITON_STORE_BINARY_ONLY")
        notes = [ptx_notes.parameters(name, [(each.name, _numpy_type(each.type)) for each in parameters])]
        # In Gluon the programmer manages shared memory. Otherwise only Triton does, and lets threads store one value.
        if self._is_python and not getattr(self._source.fn, "is_gluon", bool)():
            notes += [ptx_notes.note("scratch", SHARED_MEMORY), ptx_notes.note("dialect", name, "triton")]
        if getattr(self._metadata, "launch_cooperative_grid", False):
            notes.append(ptx_notes.note("cooperative", name))
        return "\n".join([Path(path).read_text(encoding="utf-8"), *notes])


def _living_tensors() -> Iterator[gate.Message]:
    if "torch" in sys.modules:
        yield from map(host_memory.of_tensor, gate.living(sys.modules["torch"].Tensor))


def _flattened(name: str, type: Any, value: Any) -> Iterator[TritonParameter]:
    """A tuple is passed item by item, and a tensor descriptor as its parts."""
    if isinstance(type, tuple):
        for index, (inner, item) in enumerate(zip(type, value)):  # noqa: B905
            yield from _flattened(f"{name}.{getattr(value, '_fields', range(len(type)))[index]}", inner, item)
    elif type.startswith("tensordesc"):
        descriptors = import_module("triton.backends.driver")
        types = descriptors.expand_signature([type], None, "")
        parts = descriptors.decompose_descriptor(value)
        for index, (inner, part) in enumerate(zip(types, parts)):  # noqa: B905
            yield TritonParameter(f"{name}.{index}" if index else name, inner, part)
    elif type != "constexpr":
        yield TritonParameter(name, type, value)


def _numpy_type(type: str) -> str:
    """Floats that NumPy lacks are shown as their bits."""
    element = type.lstrip("*k")
    bits = max(8, int("".join(filter(str.isdigit, element.partition("e")[0]))))
    if element in FLOATS:
        kind = "float"
    elif element.startswith("i") and element != "i1":
        kind = "int"
    else:
        kind = "uint"
    return f"*{kind}{bits}" if type.startswith("*") else f"{kind}{bits}"


def _argument(parameter: TritonParameter) -> gate.Message:
    _, type, value = parameter
    if type.startswith("*"):
        return _pointer(value)
    if type == "bf16":
        return gate.value(struct.pack("<f", value)[2:])
    if type in FLOATS:
        return gate.value(host_memory.float_bytes(value, FLOATS[type]))
    return gate.value((int(value) % (1 << 64)).to_bytes(8, "little"))


def _pointer(tensor: Any) -> gate.Message:
    if tensor is None or isinstance(tensor, int):
        return gate.value((tensor or 0).to_bytes(8, "little"))
    if isinstance(tensor, bytearray):
        return host_memory.of_array(tensor)
    return host_memory.of_tensor(tensor)
