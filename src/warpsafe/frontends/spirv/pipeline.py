"""What a Vulkan program promises a shader through its device and its pipeline. It comes among the source's values."""

from collections.abc import Mapping

from warpsafe.errors import InputError
from warpsafe.ir import Kernel, Space

ROBUSTNESS = "pipeline.robustness"
SUBGROUP_SIZE = "pipeline.subgroup-size"
SUBGROUPS = "pipeline.subgroups"
UNZEROED = "pipeline.unzeroed"  # for WGSL: its host does not give workgroup memory the zeros that the language promises
BUFFERS = Space.GLOBAL | Space.CONSTANT | Space.IMAGE
# `robustBufferAccess` lets a stray write land anywhere in its buffer, and `robustBufferAccess2` drops it.
FORGIVEN = {"reads": (BUFFERS, Space.NOWHERE), "all": (BUFFERS, BUFFERS)}
CHOICES = {ROBUSTNESS: list(FORGIVEN), SUBGROUP_SIZE: [str(1 << power) for power in range(8)], SUBGROUPS: ["full"]}


def apply_pipeline(kernel: Kernel, values: Mapping[str, str]) -> Kernel:
    given = {key: values[key] for key in CHOICES if key in values}
    for key, value in given.items():
        if value not in CHOICES[key]:
            raise InputError(f"argument `{key}`: it is one of {', '.join(CHOICES[key])}, not {value!r}")
    if ROBUSTNESS in given:
        reads, writes = FORGIVEN[given[ROBUSTNESS]]
        kernel.robust_reads |= reads
        kernel.robust_writes |= writes
    if SUBGROUP_SIZE in given:
        kernel.subgroup_size = int(given[SUBGROUP_SIZE])
    kernel.has_full_subgroups |= SUBGROUPS in given
    kernel.specialized |= given.keys()
    return kernel
