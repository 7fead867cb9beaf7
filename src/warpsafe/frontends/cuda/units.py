"""One file of a program that is run: its kernels and variables, by the symbols under which the host registers them."""

from copy import copy
from dataclasses import replace
from functools import cache

from warpsafe.errors import InputError
from warpsafe.frontends.compilers import Compilers, Reader, Reading
from warpsafe.frontends.cuda import Compilations
from warpsafe.frontends.cuda.architectures import Architecture
from warpsafe.frontends.cuda.builtins import Builtins
from warpsafe.frontends.cuda.code import Code
from warpsafe.frontends.cuda.compiler import Compilation
from warpsafe.frontends.llvm import Linker, Module, UnsupportedError
from warpsafe.frontends.llvm.clang import LIBRARY
from warpsafe.frontends.llvm.module import attachment
from warpsafe.frontends.source import NoKernelError, Source
from warpsafe.ir import Builder, Function, Kernel, Variable

PRINTED = "__warpsafe_printed"  # see the header
APPENDIX = '\n\n#include "warpsafe_printing.h"\n'


class Unit(Compilations):
    """It is compiled once for all its kernels, and each is read when it is first launched."""

    def __init__(self, source: Source, architecture: Architecture) -> None:
        super().__init__(source)
        self.source, self._architecture, self._symbol = source, architecture, ""
        self._entry = cache(_read_entry)

    @property
    def code(self) -> Code:
        """For the program's own device."""
        code = self._compiled(self._architecture)
        if not isinstance(code, Code):
            raise code
        return code

    def reader(self, symbol: str) -> Reader:
        def read(compilers: Compilers) -> Reading:
            self._symbol = symbol
            return self.read(compilers)

        return read

    def name_of(self, symbol: str) -> str:
        return _name(self.code.module, symbol)

    def printing(self, symbol: str) -> Kernel | None:
        """The kernel with a `printf` that records, if it calls that. Only executions take it, since it adds atomics."""
        module = copy(self.code.module)
        if not any("@vprintf(" in each.body for each in module.definitions.values()):
            return None
        module.definitions = {**module.definitions, "@vprintf": module.definitions["@__warpsafe_vprintf"]}
        if isinstance(result := _read_entry(replace(self.code, module=module), symbol), InputError):
            raise result
        buffers = [each for each in result[0].arguments if each.name == PRINTED]
        for buffer in buffers:
            buffer.checked = False
        return result[0] if buffers else None

    def variable(self, symbol: str) -> Variable | None:
        """With the name, the position and the first contents that it has in every kernel."""
        module, start = self.code.module, Builder(Function(""), LIBRARY)
        found = module.variable(f"@{symbol}")
        try:
            return Linker(module, Builtins(start), start).define(f"@{symbol}", found, LIBRARY) if found else None
        except UnsupportedError as error:
            raise InputError(f"{error} is not modelled") from None

    def _reading(self, architecture: Architecture, code: Code | NoKernelError) -> Reading:
        result = self._entry(code, self._symbol) if isinstance(code, Code) else code
        return Reading(f"CUDA with __CUDA_ARCH__ {architecture}", result)

    def _compiled(self, architecture: Architecture, standard: str | None = None) -> Code | NoKernelError:
        if architecture not in self._codes:
            compilation = Compilation(replace(self._source, standard=standard or self._source.standard), architecture)
            try:
                self._codes[architecture] = Code(self._source, compilation, compilation.compile(APPENDIX))
            except NoKernelError as error:
                self._codes[architecture] = error
        return self._codes[architecture]


def _name(module: Module, symbol: str) -> str:
    entry = module.definitions.get(f"@{symbol}")
    return module.debug.qualified_name(attachment(entry.header, "dbg")) if entry else symbol


def _read_entry(code: Code, symbol: str) -> list[Kernel] | InputError:
    if not (entry := code.module.definitions.get(f"@{symbol}")):
        return NoKernelError(f"{code.source.name}, compiled for the device, has no kernel `{symbol}`")
    name, omission = _name(code.module, symbol), code.compilation.omissions.needed_by(code.module, entry)
    return replace(code, entries={name: entry}, refusals={name: omission} if omission else {}).kernels({})
