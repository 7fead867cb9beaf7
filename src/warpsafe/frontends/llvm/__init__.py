"""Reads the LLVM IR text that clang writes at -O0 with debug information. Each language plugs in its own builtins.

Text is parsed only where a kernel can reach it. Vectors and aggregates become lists of scalars, and control flow is
kept as it is.
"""

from warpsafe.frontends.llvm.builtin import BuiltinCall, LanguageBuiltins
from warpsafe.frontends.llvm.linker import Linker
from warpsafe.frontends.llvm.module import Definition, Module
from warpsafe.frontends.llvm.syntax import UnsupportedError

__all__ = ["BuiltinCall", "Definition", "LanguageBuiltins", "Linker", "Module", "UnsupportedError"]
