"""When an earlier launch stands for a later one.

It must have the same code and sizes, buffers that overlap in the same way, and the same values wherever a value can
steer the kernel. Where the kernel can follow addresses that lie in memory, every value counts.
"""

from dataclasses import replace
from functools import lru_cache
from hashlib import sha256

import numpy as np

from warpsafe.hosts.arguments import LaunchArguments
from warpsafe.hosts.builds import CompiledKernel
from warpsafe.ir import Aliasing, Kernel, Variable
from warpsafe.judge import Cause
from warpsafe.launch import Binding
from warpsafe.launch.memory import NULL
from warpsafe.passes import prepare
from warpsafe.passes.steering import steering_variables
from warpsafe.report.model import KernelReport


class Series:
    """The launches that differ only in their values. Without their `aliasing`, the first stands for all."""

    def __init__(self, compiled: CompiledKernel, aliasing: Aliasing | None) -> None:
        self._kernel = compiled.kernel
        self._steering = None if aliasing is None else _steering(compiled, aliasing)
        self._hangs: dict[bytes, list[str]] = {}  # by the digest of the steering values

    def recall(self, arguments: LaunchArguments) -> list[str] | None:
        """The targets on which a checked launch like this one can hang, or None if there was no such launch."""
        return self._hangs.get(self._digest(arguments)) if self._hangs else None

    def remember(self, arguments: LaunchArguments, report: KernelReport, hangs_on: list[str]) -> None:
        if self._steering is not None and any(
            each.finding.cause == Cause.SAME_VALUE for each in report.merged_findings
        ):
            self._steering = set(self._kernel.arguments)  # other values would make that race an error
        self._hangs[self._digest(arguments)] = hangs_on

    def _digest(self, arguments: LaunchArguments) -> bytes:
        if self._steering is None:
            return b""
        if (values := arguments.plain_values(self._steering)) is not None:
            return sha256(repr(values).encode()).digest()
        passed = arguments.passed(self._steering)
        digest = sha256()
        if passed.holds_addresses:
            passed = arguments.everything
            digest.update(repr([each for each in passed.args.values() if isinstance(each, Binding)]).encode())
            for address, data in sorted(passed.memory.items()):
                digest.update(repr((address, len(data))).encode())
                digest.update(np.ascontiguousarray(data).data)
        for name, value in passed.args.items():
            if isinstance(value, Binding) and value.allocation != NULL:
                digest.update(name.encode())
                digest.update(np.ascontiguousarray(passed.memory[value.allocation]).data)  # with no copy
            elif value is not None and not isinstance(value, Binding):
                digest.update(name.encode() + np.asarray(value).tobytes())
        return digest.digest()


def _steering(compiled: CompiledKernel, aliasing: Aliasing) -> set[Variable]:
    """The arguments that can steer any target's code."""
    homes = tuple((variable.name, home.name) for variable, home in aliasing.homes.items())
    variants = {build.kernel for build in compiled.builds.values() if build.kernel}
    names = {name for kernel in variants for name in _steering_names(kernel, homes)}
    return {each for each in compiled.kernel.arguments if each.name in names or each is compiled.kernel.cluster}


@lru_cache(maxsize=256)
def _steering_names(kernel: Kernel, homes: tuple[tuple[str, str], ...]) -> set[str]:
    own = {variable.name: variable for variable in kernel.arguments}
    shared = {own[name]: own[home] for name, home in homes if name in own and home in own}
    return {each.name for each in steering_variables(replace(prepare(kernel), aliasing=Aliasing(shared, {})))}
