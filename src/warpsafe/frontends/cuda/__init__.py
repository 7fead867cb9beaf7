"""CUDA C++, through clang, NVIDIA's own headers and the LLVM IR reader. Host code is compiled, and not run."""

import re
from dataclasses import replace
from functools import cache

from warpsafe.errors import InputError
from warpsafe.frontends.compilers import Compilers, OwnCode, Reader, Reading
from warpsafe.frontends.cuda import pytorch
from warpsafe.frontends.cuda.architectures import (
    USUAL,
    USUAL_ARCHITECTURES,
    Architecture,
    Demand,
    architecture_of,
    header_demands,
    may_cure,
    tests_architecture,
)
from warpsafe.frontends.cuda.code import DeviceCode, compile_code
from warpsafe.frontends.cuda.compiler import PLAIN_CUDA, Compilation, Flavour
from warpsafe.frontends.cuda.launches import CHEVRONS, Launches, written_launches
from warpsafe.frontends.llvm.sampling import Sample
from warpsafe.frontends.source import CompileError, NoKernelError, Source
from warpsafe.ir import Kernel

OF_NEWER_GPU = re.compile(r"cluster|target feature|no matching function|no member named|__dp[24]a")
OF_HOPPER = re.compile(rb"wgmma\.|cp[._]async[._]bulk|__cluster_|this_cluster")


def reader(source: Source) -> Reader:
    return Compilations(source).read


class Compilations:
    """Of one source. Compiling takes a second, so the usual architecture's code serves wherever it is the same."""

    def __init__(self, source: Source, flavour: Flavour = PLAIN_CUDA) -> None:
        self._source = source
        self._flavour = flavour
        self._own_code = OwnCode(source)
        self._has_test = False
        self._text = b""
        self._codes: dict[Architecture, DeviceCode | NoKernelError] = {}
        self._launches: Launches | None = None
        self._sample = Sample() if source.samples_instances else None
        self._kernels = cache(self._read)

    def read(self, compilers: Compilers) -> Reading:
        if given := architecture_of(self._source):
            return self._reading(given, self._compiled(given))
        versions = [version for compiler in compilers for version in compiler.versions]
        failures = []
        architectures = list(map(Architecture.parse, versions)) or list(USUAL_ARCHITECTURES)
        if len(architectures) > 1 and (newest := self._plainly_for(architectures[-1])):
            return self._reading(architectures[-1], newest)
        for architecture in architectures:
            code = self._code_for(architecture)
            if architecture != architectures[-1] and (newer := self._with_fewer_refusals(code, architectures[-1])):
                return self._reading(architectures[-1], newer)
            reading = self._reading(architecture, code)
            if isinstance(reading.result, NoKernelError):
                failures.append(reading)
            elif isinstance(reading.result, InputError) and architecture > USUAL and not self._tests_architecture():
                # A library took a path that is not modelled. Code for an older GPU runs on this one too.
                older = self._reading(USUAL, self._code_for(USUAL))
                return reading if isinstance(older.result, NoKernelError) else older
            else:
                return reading
        return min(failures, key=lambda reading: str(reading.result).count("error: "))

    def read_usual(self) -> list[Kernel] | InputError:
        """For a language that has none of NVIDIA's architectures."""
        return self._reading(USUAL, self._compiled(USUAL)).result

    def _read(self, code: DeviceCode) -> list[Kernel] | InputError:
        if self._launches is None:  # the host's code is the same for every architecture
            self._tests_architecture()
            is_wanted = self._source.is_launch_guessed and code.entries and CHEVRONS.search(self._text)
            self._launches = written_launches(code.compilation) if is_wanted else {}
        return code.kernels(self._launches, self._sample)

    def _reading(self, architecture: Architecture, code: DeviceCode | NoKernelError) -> Reading:
        result = self._kernels(code) if isinstance(code, DeviceCode) else code
        return Reading(f"CUDA with __CUDA_ARCH__ {architecture}", result)

    def _code_for(self, architecture: Architecture) -> DeviceCode | NoKernelError:
        # Only compiling finds the includes, which may hold a test.
        usual = None if self._tests_architecture() else self._compiled(USUAL)
        if usual is None or self._tests_architecture():
            return self._checked(self._compiled(architecture), architecture)
        if not isinstance(usual, DeviceCode):
            is_curable = may_cure(architecture, str(usual))
            return self._checked(self._compiled(architecture), architecture) if is_curable else usual
        every = [*usual.demands, *header_demands(self._source.inputs.trail, self._text)]
        if refusal := self._refusal(every, architecture):
            return refusal
        needed = {demand.architecture for demand in every}
        if max(needed, default=0) <= architecture.number <= USUAL.number:
            return usual
        # A library chooses another path, or refuses.
        own = self._compiled(architecture.without_unneeded(needed), usual.compilation.standard)
        return self._checked(own, architecture)

    def _plainly_for(self, architecture: Architecture) -> DeviceCode | None:
        """Spares a file that needs Hopper the attempts for an older GPU."""
        if self._tests_architecture() or not OF_HOPPER.search(self._text):
            return None
        code = self._checked(self._compiled(architecture), architecture)
        is_needed = isinstance(code, DeviceCode) and any(each.architecture > USUAL.number for each in code.demands)
        return code if isinstance(code, DeviceCode) and is_needed and not self._tests_architecture() else None

    def _with_fewer_refusals(self, code: DeviceCode | NoKernelError, architecture: Architecture) -> DeviceCode | None:
        """While a header is missing, a kernel that needs a newer GPU is refused alone, and so stops no compilation."""
        if not (isinstance(code, DeviceCode) and any(OF_NEWER_GPU.search(x.root.text) for x in code.refusals.values())):
            return None
        newer = self._checked(self._compiled(architecture), architecture)
        return newer if isinstance(newer, DeviceCode) and len(newer.refusals) < len(code.refusals) else None

    def _checked(self, code: DeviceCode | NoKernelError, architecture: Architecture) -> DeviceCode | NoKernelError:
        """clang does not read inline PTX, which nvcc refuses on a GPU that lacks the instruction."""
        if not isinstance(code, DeviceCode):
            return code
        return self._refusal(code.demands, architecture) or code

    def _refusal(self, every: list[Demand], architecture: Architecture) -> CompileError | None:
        for demand in every:
            if demand.is_binding and demand.architecture > architecture.number:
                return CompileError(f"{self._source.name} does not compile as CUDA:\n{demand}")
        return None

    def _tests_architecture(self) -> bool:
        for text in self._own_code.unseen():
            self._has_test |= tests_architecture(text)
            self._text += text
        return self._has_test

    def _compiled(self, architecture: Architecture, standard: str | None = None) -> DeviceCode | NoKernelError:
        if architecture not in self._codes:
            source = replace(self._source, standard=standard or self._source.standard)
            self._codes[architecture] = self._compile(source, architecture)
        return self._codes[architecture]

    def _compile(self, source: Source, architecture: Architecture) -> DeviceCode | NoKernelError:
        # What the host's code lacks is the same for every architecture, and takes a run to find.
        whole = [
            each.compilation for each in self._codes.values() if isinstance(each, DeviceCode) and not each.refusals
        ]
        omissions, has_torch = (whole[0].omissions, whole[0].has_torch) if whole else (None, False)

        @cache
        def with_torch() -> DeviceCode | NoKernelError:
            return _attempt(source, Compilation(source, architecture, flavour=self._flavour, has_torch=True))

        # PyTorch's headers are slow to compile, so they are read only for a kernel that cannot do without them.
        if not whole and pytorch.is_plainly_needed(source.content) and isinstance(with_torch(), DeviceCode):
            return with_torch()
        compilation = Compilation(source, architecture, omissions, flavour=self._flavour, has_torch=has_torch)
        code = _attempt(source, compilation)
        lacks_torch = not has_torch and any(map(pytorch.HEADER.match, compilation.clang.missing))
        is_whole = isinstance(code, DeviceCode) and not (code.refusals or code.templates or code.guessed)
        if lacks_torch and not is_whole and pytorch.folders():
            return with_torch() if isinstance(with_torch(), DeviceCode) or not isinstance(code, DeviceCode) else code
        return code


def _attempt(source: Source, compilation: Compilation) -> DeviceCode | NoKernelError:
    try:
        return compile_code(source, compilation)
    except NoKernelError as error:
        return error
