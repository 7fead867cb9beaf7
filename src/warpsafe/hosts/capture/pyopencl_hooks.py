"""Notes how PyOpenCL builds programs and sets arguments, and holds each launch at the gate."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import shlex
import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from . import gate
from .gate import Message

VERSION_PROBE = """
#define JOIN(number) version_ ## number
#define NAME(number) JOIN(number)
__kernel void NAME(__OPENCL_C_VERSION__)(__global int *unused) {}
"""


def hook(cl: Any) -> None:
    hooks = _Hooks(cl)
    _after(cl.Program, "build", hooks.built)
    _after(cl.Kernel, "clone", hooks.cloned)
    _after(cl.Kernel, "set_arg", lambda _, kernel, *pair: hooks.set_arguments(None, kernel, pair))
    # Calling a kernel, and `set_args`, go through these three.
    _after(cl.Kernel, "_set_arg_multi", hooks.set_arguments)
    _after(cl.Kernel, "_set_arg_buf_multi", hooks.set_arguments)
    _after(cl.Kernel, "_set_arg_buf_pack_multi", hooks.set_numbers)

    enqueue = cl.enqueue_nd_range_kernel

    def enqueue_nd_range_kernel(*args: Any, **options: Any) -> Any:
        hooks.launch(*args, **options)
        return enqueue(*args, **options)

    # nanobind constructs its own classes without looking up `__init__` again, so this takes a subclass.
    class UserEvent(cl.UserEvent):  # type: ignore[misc]
        def __init__(self, context: Any) -> None:
            super().__init__(context)
            hooks.user_event_made(self)

    cl.UserEvent = UserEvent
    cl.enqueue_nd_range_kernel = cl._cl.enqueue_nd_range_kernel = enqueue_nd_range_kernel


def _after(owner: type, name: str, note: Callable[..., None]) -> None:
    method = getattr(owner, name)

    @functools.wraps(method)
    def noted(*args: Any, **options: Any) -> Any:
        result = method(*args, **options)
        note(result, *args)
        return result

    setattr(owner, name, noted)


class _Hooks:
    """Of buffers and kernels it keeps only handles, so the program frees them when it always did."""

    def __init__(self, cl: Any) -> None:
        self._cl = cl
        self._programs: dict[int, tuple[Any, tuple[str, str], Any]] = {}  # itself, its text and options, its makers
        self._arguments: dict[int, dict[int, Message]] = {}
        self._user_events: list[Any] = []
        self._standards: dict[int, str] = {}  # by device

    def built(self, _: object, program: Any, *options: object) -> None:
        # A program from PyOpenCL's cache is a binary to the driver, which then has no source to give.
        source = vars(program).get("_source") or program.source or ""
        text = source.decode(errors="replace") if isinstance(source, bytes) else source
        flags = program.get_build_info(program.devices[0], self._cl.program_build_info.OPTIONS)
        self._programs[program.int_ptr] = program, (text, flags), gate.callers(self._cl)

    def user_event_made(self, event: Any) -> None:
        self._user_events = [*self._unset_events(), event]

    def cloned(self, clone: Any, kernel: Any) -> None:
        self._arguments[clone.int_ptr] = dict(self._arguments.get(kernel.int_ptr, {}))

    def set_arguments(self, _: object, kernel: Any, flat: tuple[Any, ...]) -> None:
        known = self._arguments.setdefault(kernel.int_ptr, {})
        for at in range(0, len(flat), 2):
            known[flat[at]] = self._argument(flat[at + 1])

    def set_numbers(self, _: object, kernel: Any, flat: tuple[Any, ...]) -> None:
        for at in range(0, len(flat), 3):
            index, code, number = flat[at : at + 3]
            self.set_arguments(None, kernel, (index, struct.pack(code, number if code in b"cfd" else int(number))))

    def launch(
        self,
        queue: Any,
        kernel: Any,
        global_work_size: Any,
        local_work_size: Any,
        global_work_offset: Any = None,
        wait_for: Any = None,
        g_times_l: bool = False,
        allow_empty_ndrange: bool = False,
    ) -> None:
        size, local, offset = (
            () if each is None else tuple(map(int, each))
            for each in (global_work_size, local_work_size, global_work_offset)
        )
        if not all((*size, *local)):
            return  # nothing will run
        unknown: tuple[Any, tuple[str, str], Any] = (None, ("", ""), [])
        _, (text, flags), makers = self._programs.get(kernel.program.int_ptr, unknown)
        known = self._arguments.get(kernel.int_ptr, {})
        launch = {
            "language": "opencl",
            "name": kernel.function_name,
            "source": text,
            "options": shlex.split(flags),
            "usual_standard": self._usual_standard(queue),
            "groups" if g_times_l and local else "global_size": size,
            "group_size": local,
            "global_offset": offset,
            "arguments": [known.get(index, gate.other("not set")) for index in range(kernel.num_args)],
            "callers": gate.callers(self._cl),
            "makers": makers,
            "obstacle": "its buffers may wait for a user event that is not set" if self._unset_events() else "",
        }

        def read(request: Message) -> bytes:
            if "allocations" in request:
                return gate.allocations(self._argument(each) for each in gate.living(self._cl.SVMAllocation))
            return self._read(queue, known[request["argument"]] if "argument" in request else request, wait_for)

        gate.admit(launch, read)

    def _usual_standard(self, queue: Any) -> str:
        """The version that the driver takes where a program names none. Not every driver follows the specification."""
        device = queue.device
        if device.int_ptr not in self._standards:
            self._standards[device.int_ptr] = ""
            with contextlib.suppress(self._cl.Error, ValueError):
                program = self._cl.Program(queue.context, VERSION_PROBE).build(devices=[device])
                del self._programs[program.int_ptr]  # it would keep the context alive
                _, (major, minor, _) = program.all_kernels()[0].function_name.split("_")
                self._standards[device.int_ptr] = f"CL{major}.{minor}"
        return self._standards[device.int_ptr]

    def _unset_events(self) -> list[Any]:
        complete = self._cl.command_execution_status.COMPLETE
        return [event for event in self._user_events if event.command_execution_status > complete]

    def _argument(self, given: Any) -> Message:
        cl = self._cl
        if given is None:
            return gate.value(bytes(8))
        if isinstance(given, cl.LocalMemory):
            return {"kind": "local", "size": given.size}
        if isinstance(given, (cl.Image, cl.Sampler, cl.CommandQueue)):
            return gate.other("an image, a sampler or a queue")
        if isinstance(given, cl.SVMPointer):
            return gate.buffer(0, given.svm_ptr, given.size) if given.size else gate.other("memory of no known size")
        if isinstance(given, cl.MemoryObjectHolder):
            whole = given.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT) or given
            place = gate.buffer(whole.int_ptr, given.get_info(cl.mem_info.OFFSET), given.get_info(cl.mem_info.SIZE))
            return {**place, "handle": given.int_ptr}
        return gate.value(bytes(memoryview(given)))

    def _read(self, queue: Any, argument: Message, wait_for: Any) -> bytes:
        cl, size = self._cl, argument["size"]
        data = np.empty(size, np.uint8)
        if "handle" not in argument:
            shared = np.frombuffer((ctypes.c_char * size).from_address(argument["start"]), np.uint8)
            cl.enqueue_copy(queue, cl.SVM(data), cl.SVM(shared), wait_for=wait_for)
            return data.tobytes()
        source = cl.Buffer.from_int_ptr(argument["handle"])
        if source.flags & (cl.mem_flags.HOST_NO_ACCESS | cl.mem_flags.HOST_WRITE_ONLY):
            hidden = source
            source = cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, size)
            wait_for = [cl.enqueue_copy(queue, source, hidden, wait_for=wait_for)]
        cl.enqueue_copy(queue, data, source, wait_for=wait_for)
        return data.tobytes()
