"""NVIDIA's architectures, and what in a file tells them apart.

The table of the least architecture for each instruction and function is never higher than what NVIDIA's headers say,
in cuda/__ptx and in their guards. A rare form of an instruction may need more than the table gives.
"""

import re
from collections.abc import Iterable, Iterator, Set
from functools import lru_cache
from typing import NamedTuple

from warpsafe.frontends.cuda.assembly import COMMENT
from warpsafe.frontends.inputs import InputTrail
from warpsafe.frontends.llvm import Definition, Module
from warpsafe.frontends.llvm.builtin import demangle
from warpsafe.frontends.llvm.clang import LIBRARY
from warpsafe.frontends.llvm.module import attachment
from warpsafe.frontends.llvm.syntax import NAME, plain_name
from warpsafe.frontends.source import Source
from warpsafe.ir import Position


class Architecture(NamedTuple):
    number: int  # the value of `__CUDA_ARCH__`
    suffix: str = ""  # `a` or `f`, which add the features of one chip or one family

    @staticmethod
    def parse(text: str) -> "Architecture":
        number = text.rstrip("af")
        return Architecture(int(number), text.removeprefix(number))

    @property
    def name(self) -> str:
        return f"sm_{self.number // 10}{self.suffix}"

    @property
    def ptx(self) -> int:
        """A version of the instruction set that knows it."""
        return 90 if self.number in (880, 1100) else 88

    def without_unneeded(self, needed: Set[int]) -> "Architecture":
        """The first of its generation, if code that needs these architectures is the same there."""
        first = self.number // 100 * 100
        is_same = self < USUAL and not any(first < each <= self.number for each in needed)
        return Architecture(first) if is_same else self

    def __str__(self) -> str:
        return f"{self.number}{self.suffix}"


USUAL = Architecture(800)
USUAL_ARCHITECTURES = (USUAL, Architecture(900, "a"))

NEWEST_FIRST = {
    1000: r"clusterlaunchcontrol\.|st\.bulk|redux\..*\.f32",
    900: r"cp\.(reduce\.)?async\.bulk|elect\.|wgmma\.|stmatrix\.|setmaxnreg\.|griddepcontrol\.|mapa\.|getctarank\."
    r"|multimem\.|tensormap\.|(st|red)\.async|fence\.(proxy\.async|mbarrier_init|acquire|release)|[\w.:]*(\.|::)cluster\b"
    r"|mbarrier\.(try_wait|complete_tx|(arrive\w*\.)?expect_tx)|(atom|red)\..*\.(b128|bf16|v[248])"
    r"|(add|sub|mul|set|setp)\..*bf16|__f[24]AtomicAdd|__nv_\w*cluster",
    800: r"cp\.async|mbarrier\.|redux\.|createpolicy\.|discard\.|applypriority\.|[\w.:]*L2::(cache_hint|256B)"
    r"|(min|max)\..*(f16|NaN)|[\w.]*\.(bf16|tf32)|__reduce_\w+_sync|__nv_associate_access_property",
    750: r"ldmatrix\.|movmatrix\.|tanh\.|ex2\..*f16",
    700: r"match\.|nanosleep|w?mma\.|fence\.|(ld|st|atom|red)\.(.*\.)?(relaxed|acquire|release|acq_rel|weak|mmio)\b"
    r"|(atom|red)\..*\.[bf]16$|(ld|st)\..*(L1::|b128)|bmsk\.|__match\d*_(any|all)_sync|__nanosleep|__usAtomicCAS|__[hi]mma_",
    610: r"dp[24]a\.|__dp[24]a|__nv_idp[24]a",
    600: r"(atom|red)\..*(\.f64|\.(cta|gpu|sys)\b)|__dAtomicAdd|__\w+Atomic\w+_(block|system)|__nv_atomic_",
    530: r"(add|sub|mul|fma|neg|abs|set|setp)\..*f16",
    350: r"ld\.global\.(\w+\.)?nc|shf\.|__nv_ldg_|__nv_fsh|__(i|u)llAtomic(Min|Max|And|Or|Xor)",
    300: r"shfl\.|__nvvm_shfl_",
}
REFUSAL = re.compile(r"is_not_supported_before_SM_(\d+)")  # libcu++ calls such a function, which has no body
HEADERS_OF_VOLTA = re.compile(r"cuda[/\\](std[/\\])?(barrier|latch|semaphore)$|cuda_awbarrier\.h$")
INCLUDES_ONE = re.compile(rb"#\s*include\s*(<cuda/(?:std/)?(?:barrier|latch|semaphore|pipeline)>)")
TEST = re.compile(rb"\b(__CUDA_(MINIMUM_)?ARCH_|NV_(PROVIDES|IS_EXACTLY|HAS_FEATURE)_SM|_CG_HAS_)|PTX_(ARCH|VERSION)\b")
IS_DEVICE_TEST = re.compile(rb"\b(ifn?def\s+|defined\s*\(?\s*)__CUDA_ARCH__\b")
SYMBOL = re.compile(rf"@{NAME}")
CALL = re.compile(rf' call [^@"\n]*(?:asm [a-z ]*"([^"]*)"|(@{NAME})\().*')
OPCODE = re.compile(r"(?:^|[;{}]|:\s)\s*(?:@\S+\s+)?([a-z][\w.:]*)")


class Demand(NamedTuple):
    architecture: int
    name: str  # of the instruction or function
    position: Position
    is_binding: bool  # False in a library, which may have another path for a GPU before the usual one

    def __str__(self) -> str:
        at = f"{self.position}:{self.position.column}: error: " if self.position.line else ""
        return f"{at}`{self.name}` needs __CUDA_ARCH__ {self.architecture} or later"


def architecture_of(source: Source) -> Architecture | None:
    """The one that `-D __CUDA_ARCH__` gives."""
    value = source.macros.get("__CUDA_ARCH__", "")
    return Architecture.parse(value) if re.fullmatch(r"[0-9]{2,3}0[af]?", value) else None


def tests_architecture(code: bytes) -> bool:
    return bool(TEST.search(IS_DEVICE_TEST.sub(b"", code)))


def may_cure(architecture: Architecture, complaint: str) -> bool:
    """Whether a file that tests no architecture, and does not compile for the usual one, may compile for this."""
    if architecture > USUAL:
        return "error: " in complaint and "file not found" not in complaint
    return bool(re.search(r"error: .*(redefinition|redeclar|ambiguous|cannot overload|follows non-static)", complaint))


def header_demands(trail: InputTrail, code: bytes) -> list[Demand]:
    """Some headers refuse older GPUs. A library that includes one may do so only for newer ones."""
    if not any(HEADERS_OF_VOLTA.search(str(file)) for file in trail.read):
        return []
    included = INCLUDES_ONE.search(code)
    return [Demand(700, included[1].decode() if included else "", LIBRARY, is_binding=bool(included))]


def demands(module: Module, kernels: Iterable[Definition]) -> Iterator[Demand]:
    """Of all the code that the kernels can reach."""
    for definition in reachable(module, kernels):
        for call in CALL.finditer(definition.body):
            yield from _demands_of(module, call)


def reachable(module: Module, kernels: Iterable[Definition]) -> Iterator[Definition]:
    pending = list(kernels)
    seen = set(pending)
    while pending:
        definition = pending.pop()
        yield definition
        called = (module.definitions.get(symbol) for symbol in SYMBOL.findall(definition.body))
        fresh = [each for each in dict.fromkeys(called) if each and each not in seen]
        seen.update(fresh)
        pending += fresh


def _demands_of(module: Module, call: re.Match[str]) -> Iterator[Demand]:
    assembly, symbol = call.groups()
    if symbol:
        names = [demangle(plain_name(symbol))[0].removeprefix("llvm.nvvm.")]
    else:
        names = OPCODE.findall(COMMENT.sub(" ", plain_name(f'"{assembly}"')))
    for name in names:
        if not (least := _least_architecture(name)):
            continue
        callee = module.definitions.get(symbol or "")
        if not (callee and _position(module, callee.header).line):  # the user's own function may have such a name
            position = _position(module, call[0])
            is_binding = bool(position.line or least > USUAL.number or REFUSAL.search(name))
            yield Demand(least, name, position, is_binding)


def _position(module: Module, line: str) -> Position:
    return module.debug.position(attachment(line, "dbg")) or LIBRARY


@lru_cache(maxsize=4096)
def _least_architecture(name: str) -> int:
    if refusal := REFUSAL.search(name):
        return 10 * int(refusal[1])
    return next((number for number, pattern in NEWEST_FIRST.items() if re.match(pattern, name)), 0)
