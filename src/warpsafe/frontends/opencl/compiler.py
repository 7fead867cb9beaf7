"""Runs the clang inside the ziglang wheel, and gives its paths back in the user's own words."""

import codecs
import re
import subprocess
import sys
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

from warpsafe.errors import InputError
from warpsafe.frontends.source import Source
from warpsafe.ir import Position

PRELUDE = Path(__file__).with_name("warpsafe_prelude.h")
MAIN_FILE = "<stdin>"
MAX_SECONDS = 60
MAX_DIAGNOSTIC_WIDTH = 240

# The newest first. 1.2 serves programs that use newer words as names of their own; clang reserves two even there, so
# they are compiled under other names, which are changed back in the output.
VERSIONS = (
    ("-cl-std=CL3.0",),
    ("-cl-std=CL1.2", "-Dpipe=__ws_pipe", "-Dgeneric=__ws_generic"),
    ("-cl-std=CL2.0",),
)
RENAMED = re.compile(r'( c"[^"]*")|__ws_(?=pipe|generic)')  # but not in a string, whose length is fixed

# Their macros would steer portable code onto builtins that are not modelled, or onto one vendor's path.
HIDDEN_EXTENSIONS = (
    *("cl_amd_media_ops", "cl_amd_media_ops2", "cl_khr_gl_msaa_sharing"),
    *("cl_khr_mipmap_image", "cl_khr_mipmap_image_writes", "cl_khr_kernel_clock", "cl_khr_subgroup_named_barrier"),
    *("cl_khr_integer_dot_product", "cl_khr_extended_bit_ops"),
    *("__opencl_c_integer_dot_product_input_4x8bit", "__opencl_c_integer_dot_product_input_4x8bit_packed"),
    *("cl_intel_bfloat16_conversions", "cl_intel_device_side_avc_motion_estimation"),
    *("cl_intel_subgroups", "cl_intel_subgroups_char", "cl_intel_subgroups_short", "cl_intel_subgroups_long"),
    *("cl_intel_subgroup_buffer_prefetch", "cl_intel_subgroup_local_block_io", "cl_intel_required_subgroup_size"),
)
FLAGS = (
    *("-x", "cl", "--target=spir64", "-cl-no-stdinc", "-nostdinc", "-Xclang", "-fdeclare-opencl-builtins"),
    *("-Xclang", "-cl-ext=+all," + ",".join(f"-{name}" for name in HIDDEN_EXTENSIONS)),
    *("-O0", "-ffp-contract=off", "-fgnu89-inline", "-Xclang", "-disable-llvm-passes"),
    *("-g", "-fdebug-compilation-dir=.", "-fno-discard-value-names", "-cl-kernel-arg-info"),
    *("-w", "-ferror-limit=5", "-fno-color-diagnostics", "-fno-crash-diagnostics"),
    # Drivers' compilers only warn of these.
    *("-Wno-int-conversion", "-Wno-incompatible-pointer-types", "-Wno-implicit-int", "-Wno-return-mismatch"),
    *("-include", str(PRELUDE), "-S", "-emit-llvm", "-o", "-"),
)
# Given only to a program that uses `assert` and has none of its own.
ASSERT = "-Dassert(...)=__warpsafe_assert(!!(__VA_ARGS__))"
MISSING_ASSERT = re.compile(r"error: .*(undeclared|implicit declaration).* 'assert'")
LOCATED = re.compile(r"^(In file included from )?(\S.*?)(?=:\d+:)", re.MULTILINE)


class Compiler:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._content = source.content.removeprefix(codecs.BOM_UTF8)
        self._folders = {folder.absolute(): folder for folder in (Path(source.name).parent, *source.include_dirs)}
        self._names = {MAIN_FILE: source.name}

    def compile(self) -> str:
        """The LLVM IR, under the first version of the language that accepts the source."""
        failures = []
        for version in VERSIONS:
            output, errors = self._run(*version)
            if errors and MISSING_ASSERT.search(errors):
                output, errors = self._run(*version, ASSERT)
            if not errors:
                return RENAMED.sub(r"\1", output) if "__ws_" in output else output
            failures.append(errors)
        raise InputError(self._explain(min(failures, key=lambda errors: errors.count("error: "))))

    def locate(self, position: Position) -> Position:
        """With the user's name for the file, and the column in characters where clang counts bytes."""
        column = position.column
        if column and position.file == MAIN_FILE and position.line in self._accented_lines:
            column = len(self._accented_lines[position.line][: column - 1].decode(errors="replace")) + 1
        return Position(self._name(position.file), position.line, column)

    @cached_property
    def _accented_lines(self) -> dict[int, bytes]:
        return {number: line for number, line in enumerate(self._content.splitlines(), 1) if not line.isascii()}

    def _name(self, path: str) -> str:
        if path not in self._names:
            inside = [folder for folder in self._folders if Path(path).is_relative_to(folder)]
            self._names[path] = str(self._folders[inside[0]] / Path(path).relative_to(inside[0])) if inside else path
        return self._names[path]

    def _run(self, *flags: str) -> tuple[str, str]:
        """The output, and the diagnostics if it failed."""
        command = [str(_find_zig()), "clang", *FLAGS, *flags]
        command += [f"-I{folder}" for folder in self._folders]
        command += [word for define in self._source.defines for word in ("-D", define)]
        try:
            # Quoted includes of standard input are first sought in the working folder, so that must not be the user's.
            done = subprocess.run(
                [*command, "-"], input=self._content, capture_output=True, cwd=PRELUDE.parent, timeout=MAX_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise InputError(f"{self._source.name}: the compiler did not finish in {MAX_SECONDS} seconds") from None
        except (OSError, ValueError) as error:
            raise InputError(f"{self._source.name}: the compiler could not be started: {error}") from None
        errors = done.stderr.decode(errors="replace")
        if done.returncode not in (0, 1) or (done.returncode and "error: " not in errors):
            raise InputError(f"{self._source.name}: the compiler crashed; very deep nesting can cause that")
        return done.stdout.decode(errors="replace").replace("\r\n", "\n"), errors if done.returncode else ""

    def _explain(self, errors: str) -> str:
        errors = errors.replace(str(PRELUDE), "<built-in>").replace("__ws_", "")
        errors = LOCATED.sub(lambda match: (match[1] or "") + self._name(match[2]), errors)
        lines = [line for line in errors.splitlines() if not re.fullmatch(r"\d+ errors? generated\.", line)]
        lines = [line if len(line) <= MAX_DIAGNOSTIC_WIDTH else f"{line[:MAX_DIAGNOSTIC_WIDTH]}..." for line in lines]
        if re.search(r"<A0>|<U\+00A0>|\xa0", errors):
            lines.append("note: the source has a no-break space (U+00A0) there; replace it with a plain space")
        return "\n".join([f"{self._source.name} does not compile as OpenCL C:", *lines])


def _find_zig() -> Path:
    package = find_spec("ziglang")
    if package is None or package.origin is None:
        raise InputError("reading OpenCL C needs the ziglang package, which is not installed: pip install ziglang")
    return Path(package.origin).with_name("zig.exe" if sys.platform == "win32" else "zig")
