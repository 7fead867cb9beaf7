"""Compiles a launch's kernel for the program's own device, and for each target."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from warpsafe.errors import InputError
from warpsafe.files import decoded
from warpsafe.frontends import read_builds
from warpsafe.frontends.builds import Build, Builds
from warpsafe.frontends.compilers import Compiler, Compilers
from warpsafe.frontends.cuda.architectures import Architecture
from warpsafe.frontends.cuda.units import TranslationUnit
from warpsafe.frontends.llvm import UnsupportedError
from warpsafe.frontends.opencl.compiler import USUAL_COMPILERS
from warpsafe.frontends.opencl.kernel import PRINTS
from warpsafe.frontends.opencl.programs import BuiltProgram
from warpsafe.frontends.opencl.signatures import Signature
from warpsafe.frontends.ptx import parsed
from warpsafe.frontends.ptx.binaries import REBUILD
from warpsafe.frontends.ptx.variables import variables_of
from warpsafe.frontends.source import Source
from warpsafe.hosts.cuda.printing import printing_kernel
from warpsafe.hosts.dispatch import HostModule
from warpsafe.hosts.files import Files
from warpsafe.include import FOLDER
from warpsafe.ir import Kernel, Language, Position, Variable
from warpsafe.launch.aliasing import follows_addresses
from warpsafe.targets import Traits, find_target

DEVICE = ""  # among the targets' names
USUAL_GPU = "nvidia-volta"
OTHER_ARGUMENTS = "its code there takes other arguments than on the program's device"


class CompiledKernel(NamedTuple):
    source: Source
    kernel: Kernel  # as the program's device has it, so the program's arguments are its arguments
    builds: Mapping[str, Build]  # by target
    device: Traits  # what executes the kernel
    executed: Kernel  # the same, but where it prints


class Library:
    """The modules of one program."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self.sources: list[Source] = []  # all that were compiled
        self._programs: dict[HostModule, BuiltProgram] = {}
        self._units: dict[HostModule, TranslationUnit] = {}
        self._variables: dict[HostModule, dict[str, Variable | UnsupportedError]] = {}

    def compile(self, module: HostModule, name: str, site: Position, targets: Sequence[Traits]) -> CompiledKernel:
        compilers = _compilers(module, targets)
        _require_code(module)
        if _is_unit(module):
            unit = self.unit(module)
            source = unit.source
            builds = Builds(unit.reader(name, site), compilers)
        elif module.language == "opencl":
            program = self._program(module)
            source = program.source
            builds = Builds(program.reader(name, dict(module.values)), compilers)
        else:
            source = self._source(module, name)
            builds = read_builds(source, module.language, compilers)
        kernel, *namesakes = builds.kernels()
        if namesakes:
            raise InputError(f"its name fits {len(namesakes) + 1} kernels")
        own = builds.of(kernel)
        on_device = own.pop(DEVICE)
        if not on_device.kernel and module.is_linked:
            raise InputError(on_device.shortfall or on_device.obstacle)
        by_target = {target: _fitted(build, kernel) for target, build in own.items()}
        printing = self.unit(module).printing(name, site) if _is_unit(module) else None
        if module.language == "ptx":
            printing = printing_kernel(source, name, kernel.name)
        if module.language == "opencl" and not module.usual_standard and program.may_print:
            (printing,) = Builds(program.reader(name, {**dict(module.values), PRINTS: ""}), compilers).kernels()
        device = opencl_device(targets) if module.language == "opencl" else device_among(targets, module.architecture)
        return CompiledKernel(source, kernel, by_target, device, printing or kernel)

    def signatures(self, module: HostModule, targets: Sequence[Traits]) -> dict[str, Signature]:
        """Of OpenCL C."""
        return self._program(module).signatures(_for_opencl(module, targets).values())

    def _program(self, module: HostModule) -> BuiltProgram:
        if (code := replace(module, values=())) not in self._programs:
            self._programs[code] = BuiltProgram(self._source(code, None))
        return self._programs[code]

    def unit(self, module: HostModule) -> TranslationUnit:
        if module not in self._units:
            source = self._source(module, None)
            source = replace(source, include_dirs=(*source.include_dirs, FOLDER))
            self._units[module] = TranslationUnit(source, Architecture.parse(module.architecture))
        return self._units[module]

    def name_of(self, module: HostModule, name: str) -> str:
        return self.unit(module).name_of(name) if _is_unit(module) else name

    def has_kernel(self, module: HostModule, symbol: str) -> bool:
        """Of PTX."""
        _require_code(module)
        found = parsed(module.file, decoded(module.content)).routines.get(symbol)
        return bool(found and found.is_entry)

    def variable(self, module: HostModule, symbol: str) -> Variable | None:
        _require_code(module)
        if _is_unit(module):
            return self.unit(module).variable(symbol)
        if module not in self._variables:
            self._variables[module] = variables_of(parsed(module.file, decoded(module.content)))
        if isinstance(found := self._variables[module].get(symbol), UnsupportedError):
            raise InputError(f"{found} is not modelled")
        return found

    def _source(self, module: HostModule, kernel: str | None) -> Source:
        self.sources.append(module.source(kernel, self.files))
        return self.sources[-1]


def _is_unit(module: HostModule) -> bool:
    return module.is_linked and module.language == "cuda"


def _require_code(module: HostModule) -> None:
    if not module.content and module.language == "ptx":
        raise InputError(f"its file holds machine code, but no PTX; {REBUILD}")


def device_among(targets: Sequence[Traits], architecture: str) -> Traits:
    """The target of the device's family, or else the last."""
    family = _family(architecture)
    return next((traits for traits in targets if family and traits.name == family.name), targets[-1])


def opencl_device(targets: Sequence[Traits]) -> Traits:
    """The last of the default targets is no GPU."""
    return next((traits for traits in targets if traits.name == USUAL_GPU), targets[-1])


def _family(architecture: str) -> Traits | None:
    with suppress(InputError):
        return find_target(find_target(f"sm_{architecture.removesuffix('a')[:-1]}").name).traits(Language.CUDA)
    return None


def _compilers(module: HostModule, targets: Sequence[Traits]) -> dict[str, Compilers]:
    if module.architecture:
        return _for_cuda(module, targets)
    if module.language == "opencl":
        return _for_opencl(module, targets)
    return {DEVICE: (), **{traits.name: traits.compilers for traits in targets}}


def _for_cuda(module: HostModule, targets: Sequence[Traits]) -> dict[str, Compilers]:
    """The device's own family takes the device's code, since that is what would hang."""
    own = (Compiler((module.architecture,)),)
    family = _family(module.architecture)
    return {DEVICE: own, **{traits.name: own if traits == family else traits.compilers for traits in targets}}


def _for_opencl(module: HostModule, targets: Sequence[Traits]) -> dict[str, Compilers]:
    """Each compiler first tries the version that the program's driver takes. With no driver, there is none."""
    usual = module.usual_standard.removeprefix("CL")

    def reordered(compiler: Compiler) -> Compiler:
        return replace(compiler, versions=tuple(sorted(compiler.versions, key=lambda version: version != usual)))

    own = () if usual else opencl_device(targets).compilers
    given = {DEVICE: own, **{traits.name: traits.compilers for traits in targets}}
    return {name: tuple(map(reordered, compilers or USUAL_COMPILERS)) for name, compilers in given.items()}


def _fitted(build: Build, kernel: Kernel) -> Build:
    """Only what `kernel` needs is read from the program."""
    if not (variant := build.kernel) or variant is kernel:
        return build
    known = {(each.name, each.space, each.size) for each in kernel.arguments}
    fits = (
        [each.name for each in variant.parameters] == [each.name for each in kernel.parameters]
        and all((each.name, each.space, each.size) in known for each in variant.arguments)
        and follows_addresses(variant) <= follows_addresses(kernel)
    )
    return build if fits else Build(build.settings, None, shortfall=OTHER_ARGUMENTS)
