"""CUDA C++, through clang, NVIDIA's own headers and the LLVM IR reader. Host code is compiled, and not run."""

import re
from collections import Counter

from warpsafe.frontends.cuda.compiler import compile_module
from warpsafe.frontends.cuda.kernel import KernelReader
from warpsafe.frontends.cuda.templates import uninstantiated
from warpsafe.frontends.llvm import Definition, Module
from warpsafe.frontends.llvm.clang import LIBRARY
from warpsafe.frontends.llvm.module import attachment
from warpsafe.frontends.llvm.reading import read_each
from warpsafe.frontends.source import NoKernelError, Source
from warpsafe.ir import Kernel, Position

INSTANCE = "warpsafe_instance"
TEMPLATE_HINT = "a template that nothing launches needs its arguments, as in --kernel 'reduce<float, 256>'"


def read(source: Source) -> list[Kernel]:
    module, preprocessed = compile_module(source)
    entries = _entries(module)
    names = [name for name in entries if source.kernel is None or _is_called(name, source.kernel)]
    if not names and source.kernel and "<" in source.kernel:
        module, _ = compile_module(source, f'\n\n#line 1 "--kernel"\n__device__ auto *{INSTANCE} = &{source.kernel};\n')
        entries, instance = _entries(module), module.variable(f"@{INSTANCE}")
        symbol = instance and instance.initializer and instance.initializer.value
        names = [name for name, entry in entries.items() if entry.symbol == symbol]
    positions = {name: _position(module, entry) for name, entry in entries.items()}
    templates = {} if source.kernel else uninstantiated(source, preprocessed, positions)
    if not (names or templates):
        hint = f"; {TEMPLATE_HINT}" if "template" in source.text else ""
        if not entries:
            raise NoKernelError(f"{source.name} has no kernel: it defines no `__global__` function{hint}")
        raise NoKernelError(
            f"{source.name} has no kernel named {source.kernel!r}; its kernels are {', '.join(entries)}{hint}"
        )
    return read_each(
        source,
        names,
        lambda name: KernelReader(module, name, positions[name]).read(entries[name]),
        {name: f"{position}: `{name}` is not checked: {TEMPLATE_HINT}" for name, position in templates.items()},
    )


def _position(module: Module, definition: Definition) -> Position:
    return module.debug.position(attachment(definition.header, "dbg")) or LIBRARY


def _entries(module: Module) -> dict[str, Definition]:
    """The user's kernels, in the order of the source. Overloads are numbered, as in `fill#2`."""
    kernels = [entry for entry in module.definitions.values() if "ptx_kernel " in entry.header]
    kernels = sorted(
        (entry for entry in kernels if _position(module, entry).line), key=lambda entry: _position(module, entry)
    )
    seen: Counter[str] = Counter()
    entries = {}
    for entry in kernels:
        name = module.debug.qualified_name(attachment(entry.header, "dbg"))
        seen[name] += 1
        entries[name if seen[name] == 1 else f"{name}#{seen[name]}"] = entry
    return entries


def _is_called(name: str, wanted: str) -> bool:
    """Namespaces, template arguments and an overload's number may be left out."""
    return (
        re.fullmatch(rf"(\w+::)*{re.escape(wanted.replace(' ', ''))}(<.*>)?(#\d+)?", name.replace(" ", "")) is not None
    )
