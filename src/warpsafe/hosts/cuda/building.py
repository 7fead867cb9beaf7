"""Builds the host's side of a CUDA program with the clang in the ziglang wheel, and links it with the stand-in."""

import platform
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.files import read_file, require_utf8
from warpsafe.frontends.cuda.compiler import LIBRARY_MACRO, PRELUDE, Compilation, nvidia_headers
from warpsafe.frontends.cuda.units import MACROS, TranslationUnit
from warpsafe.frontends.llvm.clang import MAIN_FILE, ziglang
from warpsafe.frontends.source import macro
from warpsafe.hosts.builds import Library
from warpsafe.hosts.cuda.joining import joined_modules
from warpsafe.hosts.cuda.stubs import NATIVE, stand_in_source
from warpsafe.hosts.dispatch import HostModule
from warpsafe.hosts.shim.building import GLIBC, is_supported, shown, zig
from warpsafe.include import FOLDER

ARCHITECTURES = {"x86_64": "x86", "aarch64": "aarch64"}  # as zig names their headers
CUDA_FLAGS = (
    *("-x", "cuda", "--cuda-host-only", "-nocudainc", "-nocudalib", "-Xclang", "-target-sdk-version=12.8"),
    *("-fdelayed-template-parsing", "-Wno-c++11-narrowing", "-Wno-register", "-Wno-reserved-user-defined-literal"),
    *("-Wno-missing-template-arg-list-after-template-kw", "-Wno-non-pod-varargs", "-Wno-dynamic-exception-spec"),
    "-Wno-invalid-constexpr",
)
# The part of the prelude that sets libc++ up, for the files that are no CUDA.
LIBCXX_SETTING = re.compile(r"^#define (_LIBCPP_\w+) ?(\w*)", re.MULTILINE)
UNDEFINED = re.compile(r"undefined symbol: (.*)")
OF_CXX_LIBRARY = re.compile(r"std::|^operator |__cxa_|__cxxabi|__gxx_|_Unwind_|__dynamic_cast|^typeinfo ")


class ProgramBuilder:
    def __init__(self, folder: Path, defines: Sequence[str] = (), include_dirs: Sequence[str] = ()) -> None:
        if not is_supported():
            raise InputError("running a CUDA program needs Linux with glibc, on x86-64 or AArch64")
        self._folder = folder
        self._defines = tuple(defines)
        self._include_dirs = tuple(include_dirs)
        self._target = f"{platform.machine()}-linux-gnu"
        self.modules: dict[int, HostModule] = {}  # by the places of their files

    def build(self, files: Sequence[str], architecture: str, library: Library, remark: Callable[[str], None]) -> Path:
        contents = [read_file(file) for file in files]
        for file, content in zip(files, contents, strict=True):
            require_utf8(file, content)
        modules = {
            number: HostModule("cuda", file, content, self._defines, self._include_dirs, None, "", architecture, True)
            for number, (file, content) in enumerate(zip(files, contents, strict=True))
            if file.endswith(".cu")
        }
        units = {number: library.unit(module) for number, module in modules.items()}
        self.modules = dict(zip(modules, joined_modules(list(modules.values()), library), strict=True))
        objects = [self._compile(number, file, units.get(number), architecture) for number, file in enumerate(files)]
        objects.append(self._stand_in())
        program = self._folder / "program"
        errors = self._link(objects, program, remark)
        # clang keeps the host's twin of a device variable to its own file.
        twins = {n: [x for x in UNDEFINED.findall(errors) if unit.defines(x)] for n, unit in units.items()}
        if any(twins.values()):
            for number in filter(twins.get, twins):
                self._compile(number, files[number], units[number], architecture, twins[number])
            errors = self._link(objects, program, remark)
        if missing := UNDEFINED.findall(errors):
            hint = "name each of its source files; libraries such as cuBLAS are not modelled"
            raise InputError(f"the program does not define {', '.join(f'`{x}`' for x in missing[:8])}; {hint}")
        if errors:
            raise InputError(f"the program does not link:\n{shown(errors)}")
        return program

    def _link(self, objects: Sequence[str], program: Path, remark: Callable[[str], None]) -> str:
        """zig compiles its C++ library when it is first needed, so a program that needs none is spared that."""
        link = ["-target", f"{self._target}.2.{GLIBC}", "-Os", "-g", "-no-pie", *objects, "-o", str(program)]
        errors = zig("cc", *link)
        if any(map(OF_CXX_LIBRARY.search, UNDEFINED.findall(errors))):
            errors = zig("c++", "-w", *link, on_delay=lambda: remark("compiling the C++ library, which is done once"))
        return errors

    def _compile(
        self, number: int, file: str, unit: TranslationUnit | None, architecture: str, exported: Sequence[str] = ()
    ) -> str:
        output, listing = self._folder / f"{number}.o", self._folder / f"{number}.ll"
        if unit:
            flags = list(self._as_cuda(unit.code.compilation, number, file, architecture))
        else:
            settings = LIBCXX_SETTING.findall(PRELUDE.read_text(encoding="utf-8"))
            flags = [f"-D{name}={value}" for name, value in (*settings, *map(macro, self._defines))]
            flags += ["-x", "c"] if file.endswith(".c") else ["-x", "c++", "-std=gnu++17"]
        flags += [*(f"-I{each}" for each in (*self._include_dirs, FOLDER)), "-gline-tables-only"]
        operand = f"./{file}" if file.startswith(("-", "@")) else file
        flags += ["-S", "-emit-llvm", "-o", str(listing)] if exported else ["-o", str(output)]
        errors = self._clang(*flags, operand, is_cxx=not file.endswith(".c"))
        if exported and not errors:
            names = "|".join(map(re.escape, exported)).encode()
            listing.write_bytes(re.sub(rb"(?m)^(@(?:%s) = )internal " % names, rb"\1dso_local ", listing.read_bytes()))
            errors = self._clang(str(listing), "-o", str(output), is_cxx=False)
        if errors:
            raise InputError(f"{file} does not compile for the host:\n{shown(errors)}")
        return str(output)

    def _as_cuda(self, compilation: Compilation, number: int, file: str, architecture: str) -> Iterator[str]:
        """With what the device's side turned out to need, but with nothing left out."""
        remedies, macros = compilation.preamble
        if "-fgpu-rdc" in remedies:
            raise InputError(f"{file} launches a kernel from the device, which is not modelled")
        yield from (*CUDA_FLAGS, f"-std={compilation.standard}", f"-D__WARPSAFE_ARCH={architecture.rstrip('af')}")
        yield from (f"-D{name}" for name in MACROS)
        if "CUDA_API_PER_THREAD_DEFAULT_STREAM" in dict(map(macro, self._defines)):
            yield from ("-Xclang", "-fgpu-default-stream=per-thread")
        yield from (f"-D{name}={value}" for name, value in map(macro, self._defines) if LIBRARY_MACRO.match(name))
        yield from ("-Xclang", "-fcuda-include-gpubinary", "-Xclang", self._write(f"{number}.bin", b"%04d\0" % number))
        yield from ("-include", str(PRELUDE), "-include", str(NATIVE / "warpsafe_host.h"), *remedies)
        yield from ("-include", self._write(f"{number}.h", macros.encode(errors="replace")))
        omissions = compilation.omissions
        mended = {} if omissions.declarations or omissions.statements else compilation.clang.edited
        for index, (name, text) in enumerate({MAIN_FILE: compilation.clang.content, **mended}.items()):
            original = file if name == MAIN_FILE else name
            if ";" not in original:
                yield from ("-Xclang", "-remap-file", "-Xclang", f"{original};{self._write(f'{number}.{index}', text)}")

    def _stand_in(self) -> str:
        source = self._write("stand_in.c", stand_in_source("maths.c").encode())
        output = self._folder / "stand_in.o"
        if errors := self._clang(source, "-fPIC", "-o", str(output), is_cxx=False):
            raise RuntimeError(errors)
        return str(output)

    def _clang(self, *words: str, is_cxx: bool) -> str:
        """It is unoptimized, as nvcc leaves host code."""
        own = ziglang() / "lib"
        short = ARCHITECTURES[platform.machine()]
        systems = (f"{short}-linux-gnu", "generic-glibc", f"{short}-linux-any", "any-linux-any")
        folders = [
            *([nvidia_headers() / "cccl", own / "libcxx/include", own / "libcxxabi/include"] if is_cxx else []),
            *(NATIVE / "wrappers", own / "include", *(own / "libc/include" / each for each in systems), PRELUDE.parent),
        ]
        flags = [f"--target={self._target}", f"-D__GLIBC_MINOR__={GLIBC}", "-nostdinc", "-c", "-w", "-ferror-limit=5"]
        return zig("clang", *flags, f"-I{nvidia_headers()}", *(f"-isystem{each}" for each in folders), *words)

    def _write(self, name: str, content: bytes) -> str:
        (self._folder / name).write_bytes(content)
        return str(self._folder / name)
