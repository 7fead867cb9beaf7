"""One file of a program that is run: its kernels and variables, by the symbols under which the host registers them."""

import re
from copy import copy
from dataclasses import replace
from functools import cache

from warpsafe.errors import InputError
from warpsafe.frontends.compilers import Compilers, Reader, Reading
from warpsafe.frontends.cuda import Compilations
from warpsafe.frontends.cuda.architectures import Architecture
from warpsafe.frontends.cuda.builtins import Builtins
from warpsafe.frontends.cuda.code import DeviceCode
from warpsafe.frontends.cuda.compiler import Compilation
from warpsafe.frontends.llvm import Definition, Linker, Module, UnsupportedError
from warpsafe.frontends.llvm.clang import LIBRARY
from warpsafe.frontends.llvm.debug import DebugInfo
from warpsafe.frontends.llvm.module import attachment
from warpsafe.frontends.source import PRINTED, NoKernelError, Source
from warpsafe.ir import Builder, Function, Kernel, Position, Variable

LOCATION = re.compile(r"!dbg (!\d+)")
# Integers of 128 bits are not modelled, and Thrust would count with them. The host's side needs these too.
MACROS = ("CCCL_DISABLE_INT128_SUPPORT", "__WARPSAFE_RUN")
APPENDIX = '\n\n#include "warpsafe_printing.h"\n'


class TranslationUnit(Compilations):
    """It is compiled once for all its kernels, and each is read when it is first launched."""

    def __init__(self, source: Source, architecture: Architecture) -> None:
        super().__init__(source)
        self.source = source
        self._architecture = architecture
        self._symbol = ""
        self._site = LIBRARY
        self._entry = cache(_read_entry)

    @property
    def code(self) -> DeviceCode:
        """For the program's own device."""
        code = self._compiled(self._architecture)
        if not isinstance(code, DeviceCode):
            raise code
        return code

    def reader(self, symbol: str, site: Position) -> Reader:
        """A library's kernel has no lines of the user's, so all its code is placed at the `site` that first uses it."""

        def read(compilers: Compilers) -> Reading:
            self._symbol = symbol
            self._site = site
            return self.read(compilers)

        return read

    def defines(self, symbol: str) -> bool:
        """A function or a variable of the device's."""
        module = self.code.module
        variable = module.variable(f"@{symbol}")
        return f"@{symbol}" in module.definitions or bool(variable and variable.initializer)

    def name_of(self, symbol: str) -> str:
        return _name(self.code.module, symbol)

    def printing(self, symbol: str, site: Position) -> Kernel | None:
        """The kernel with a `printf` that records, if it calls that. Only executions take it, since it adds atomics."""
        module = copy(self.code.module)
        if not any("@vprintf(" in each.body for each in module.definitions.values()):
            return None
        module.definitions = {**module.definitions, "@vprintf": module.definitions["@__warpsafe_vprintf"]}
        result = _read_entry(replace(self.code, module=module), symbol, site)
        if isinstance(result, InputError):
            raise result
        buffers = [each for each in result[0].arguments if each.name == PRINTED]
        for buffer in buffers:
            buffer.checked = False
        return result[0] if buffers else None

    def variable(self, symbol: str) -> Variable | None:
        """With the name, the position and the first contents that it has in every kernel."""
        module = self.code.module
        start = Builder(Function(""), LIBRARY)
        found = module.variable(f"@{symbol}")
        try:
            return Linker(module, Builtins(start), start).define(f"@{symbol}", found, LIBRARY) if found else None
        except UnsupportedError as error:
            raise InputError(f"{error} is not modelled") from None

    def _reading(self, architecture: Architecture, code: DeviceCode | NoKernelError) -> Reading:
        result = self._entry(code, self._symbol, self._site) if isinstance(code, DeviceCode) else code
        return Reading(f"CUDA with __CUDA_ARCH__ {architecture}", result)

    def _compiled(self, architecture: Architecture, standard: str | None = None) -> DeviceCode | NoKernelError:
        if architecture not in self._codes:
            defines = (*self._source.defines, *MACROS)
            standard = standard or self._source.standard
            compilation = Compilation(replace(self._source, defines=defines, standard=standard), architecture)
            try:
                module = compilation.compile(APPENDIX)
                module.shares_pointers = True
                self._codes[architecture] = DeviceCode(self._source, compilation, module)
            except NoKernelError as error:
                self._codes[architecture] = error
        return self._codes[architecture]


class PlacedEntry(DebugInfo):
    """Gives a library kernel's own instructions a position, which what they call then takes too."""

    def __init__(self, debug: DebugInfo, entry: Definition, site: Position) -> None:
        vars(self).update(vars(debug))
        self._own = set(LOCATION.findall(f"{entry.header}\n{entry.body}"))
        self._site = site

    def position(self, reference: str | None) -> Position | None:
        return self._site if reference in self._own else super().position(reference)


def _is_library(module: Module, entry: Definition) -> bool:
    return not (module.debug.position(attachment(entry.header, "dbg")) or LIBRARY).line


def _name(module: Module, symbol: str) -> str:
    """A library's template arguments can fill a page."""
    if not (entry := module.definitions.get(f"@{symbol}")):
        return symbol
    name = module.debug.qualified_name(attachment(entry.header, "dbg"))
    return re.sub(r"(?<=::)_V_\w+::|<.*", "", name) if _is_library(module, entry) else name


def _read_entry(code: DeviceCode, symbol: str, site: Position) -> list[Kernel] | InputError:
    module = copy(code.module)
    if not (entry := module.definitions.get(f"@{symbol}")):
        return NoKernelError(f"{code.source.name}, compiled for the device, has no kernel `{symbol}`")
    name = _name(module, symbol)
    omission = code.compilation.omissions.needed_by(module, entry)
    if _is_library(module, entry):
        module.debug = PlacedEntry(module.debug, entry, site if site.line else Position(code.source.name, 1))
    refusals = {name: omission} if omission else {}
    return replace(code, module=module, entries={name: entry}, refusals=refusals).kernels({})
