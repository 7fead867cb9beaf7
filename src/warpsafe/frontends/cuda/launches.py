"""The file's own `<<<>>>` launches, with the sizes that are constants.

The compiler finds them: it optimizes the host's code, in which each launch first reports its sizes to a marker.
"""

import re
from collections import defaultdict

from warpsafe.frontends.cuda.compiler import Compilation
from warpsafe.frontends.llvm import Definition
from warpsafe.frontends.llvm.module import SUCCESSOR
from warpsafe.frontends.llvm.syntax import NAME
from warpsafe.ir import WrittenLaunch

CHEVRONS = re.compile(rb"<\s*<\s*<|hipLaunchKernelGGL")
REPORTER = """

extern "C" __attribute__((nomerge)) void __warpsafe_launch(int, int, int, int, int, int, int);
extern "C" __host__ __device__ __attribute__((always_inline)) unsigned __cudaPushCallConfiguration(
    dim3 __groups, dim3 __lanes, size_t __bytes, struct CUstream_st *) {
    __warpsafe_launch(__groups.x, __groups.y, __groups.z, __lanes.x, __lanes.y, __lanes.z, __bytes);
    return 0;
}
"""
REPORT = re.compile(r"call void @__warpsafe_launch\((.*)\)")
CONSTANT = re.compile(r".* (\d+)")
# It passes a launch on to the runtime, and has the kernel's name with this prefix.
STUB = re.compile(rf"call [^@]*(?=@{NAME}\()(@.*?)(\d*)__device_stub__([^(]*)\(")
STUB_PREFIX = "__device_stub__"

UNKNOWN = WrittenLaunch((None, None, None), (None, None, None), None)

Launches = dict[str, tuple[WrittenLaunch, ...]]  # by the kernel's symbol


def written_launches(compilation: Compilation) -> Launches:
    """There are none if the host's side does not compile."""
    launches: defaultdict[str, dict[WrittenLaunch, None]] = defaultdict(dict)
    module = compilation.host_code(REPORTER)
    if module is None:
        return {}
    for definition in module.definitions.values():
        if not REPORT.search(definition.body):
            continue
        for label, lines in definition.blocks.items():
            for index, line in enumerate(lines):
                if (report := REPORT.search(line)) and (symbol := _launched(definition, label, index)):
                    launches[symbol][_sizes(report[1])] = None
    return {symbol: tuple(each) for symbol, each in launches.items()}


def _launched(definition: Definition, label: str, index: int) -> str | None:
    """The kernel whose stub is called next, once its arguments are evaluated."""
    pending = [definition.blocks[label][index + 1 :]]
    seen = {label}
    while pending:
        lines = pending.pop(0)
        for line in lines:
            if stub := STUB.search(line):
                return _kernel_symbol(*stub.groups())
            if REPORT.search(line):
                return None
        fresh = [each for each in SUCCESSOR.findall(lines[-1]) if each not in seen]
        seen.update(fresh)
        pending += (definition.blocks[each] for each in fresh)
    return None


def _kernel_symbol(before: str, digits: str, after: str) -> str:
    """A mangled name follows its length, and that may follow a namespace's name which ends in a digit."""
    for start in reversed(range(len(digits) - 1)):
        length = int(digits[start:]) - len(STUB_PREFIX)
        if length > 0 and digits[start] != "0":
            return f"{before}{digits[:start]}{length}{after}"
    return before + after


def _sizes(operands: str) -> WrittenLaunch:
    constants = map(CONSTANT.fullmatch, operands.split(", "))
    numbers = [int(found[1]) if found else None for found in constants]
    return WrittenLaunch((numbers[0], numbers[1], numbers[2]), (numbers[3], numbers[4], numbers[5]), numbers[6])
