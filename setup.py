"""Compiles the core and the state space of proofs, and picks the requirements. All else is in pyproject.toml."""

import os
import runpy
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import zlib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from importlib.util import find_spec
from pathlib import Path

from Cython.Build import cythonize
from Cython.Compiler import Options
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.tags import Tag, sys_tags
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOURCE = Path("src")
GENERATED = Path("build/core")
TABLES = [SOURCE / "warpsafe" / name for name in ("ir/ops.py", "engine/records.py", "engine/layouts.py")]
CORE = sorted((SOURCE / "warpsafe/engine/core").glob("[a-z]*.py"))
STATE_SPACE = SOURCE / "warpsafe/search/exhaustive/space"

# The arithmetic must wrap and round as written. core/c.pxd says which types may alias.
FLAGS = ["-O3", "-g0", "-fwrapv", "-fstrict-aliasing", "-ffp-contract=off", "-fno-math-errno"]
GCC_FLAGS = ["-finline-limit=160", "--param=inline-unit-growth=200"]  # its own limits leave calls in the hot loops
if sysconfig.get_platform() in ("linux-x86_64", "win-amd64"):
    FLAGS.append("-msse4.2")  # as NumPy's wheels need; it has the vector compares and minimums
STATE_SPACE_FLAGS = ["-O1", "-g0"]  # it mostly calls Python's own functions, so more would only slow the build
GIVEN_FLAGS = os.environ.get("WARPSAFE_CORE_CFLAGS", "").split()  # CFLAGS come first, and so cannot lower -O3
FLAGS += GIVEN_FLAGS
STATE_SPACE_FLAGS += GIVEN_FLAGS
DIRECTIVES = {
    "language_level": 3,
    "annotation_typing": False,  # the headers carry the annotations
    "infer_types": True,
    "cdivision": True,
    "auto_pickle": False,
}


def core_extensions() -> list[Extension]:
    bodies = runpy.run_path("tools/cython_sources.py")["generate"](SOURCE, TABLES, CORE, GENERATED)
    # `engine/tables.py` compares this with the files, and refuses to run a core that is older than they are.
    digest = zlib.crc32(b"".join(path.read_bytes() for path in [*TABLES, *CORE]))
    extensions = [
        Extension(
            ".".join(path.relative_to(GENERATED).with_suffix("").parts),
            [path.as_posix()],
            extra_compile_args=FLAGS,
            define_macros=[("SOURCE_DIGEST", f"{digest}LL")],
            depends=[source.as_posix() for source in [*TABLES, *CORE]],
        )
        for path in bodies
    ]
    Options.warning_errors = True
    include_path = [str(GENERATED), str(SOURCE)]
    translated: list[Extension] = cythonize(extensions, include_path=include_path, compiler_directives=DIRECTIVES)
    for extension in translated:
        # Cython emits this only where a C function calls into Python, which is slow and hides errors.
        if "__Pyx_WriteUnraisable(" in Path(extension.sources[0]).read_text(encoding="utf-8"):
            sys.exit(f"{extension.name}: a C function uses a Python object; give its variables C types")
    return translated


def state_space_extensions() -> list[Extension]:
    if os.environ.get("WARPSAFE_CORE_ONLY"):  # proofs then run from their source, more slowly
        return []
    path = runpy.run_path("tools/cython_classes.py")["generate"](SOURCE, STATE_SPACE, GENERATED)
    name = ".".join(path.relative_to(GENERATED).with_suffix("").parts)
    extension = Extension(name, [path.as_posix()], extra_compile_args=STATE_SPACE_FLAGS)
    directives = {"language_level": 3, "auto_pickle": False, "binding": False}
    translated: list[Extension] = cythonize([extension], compiler_directives=directives)
    return translated


def needs_zig() -> bool:
    """Whether to compile with the clang in the ziglang package. MSVC cannot promise that signed arithmetic wraps."""
    if sys.platform == "win32":
        return True
    if os.environ.get("CC"):
        return False
    compiler = shlex.split(sysconfig.get_config_var("CC") or "cc")[0]
    # Without Xcode's tools, macOS still has a program of that name, which only says so.
    return not shutil.which(compiler) or subprocess.run([compiler, "--version"], capture_output=True).returncode != 0


class BuildCore(build_ext):
    def build_extension(self, extension: Extension) -> None:
        if not Path(sysconfig.get_path("include"), "Python.h").exists():
            sys.exit("building warpsafe needs Python's headers; on Debian or Ubuntu: apt-get install python3-dev")
        if needs_zig():
            self._build_with_zig(extension)
            return
        if sys.platform == "linux":
            extension.extra_compile_args = [*GCC_FLAGS, *extension.extra_compile_args]
        super().build_extension(extension)

    def _build_with_zig(self, extension: Extension) -> None:
        (package,) = find_spec("ziglang").submodule_search_locations
        # zig would otherwise build for this very processor, and add checks for undefined behaviour.
        command = [str(Path(package, "zig")), "cc", "-mcpu=baseline", "-fno-sanitize=undefined", "-shared", "-s", "-w"]
        command += ["-DNDEBUG", *(f"-D{name}={value}" for name, value in extension.define_macros)]
        command += [f"-I{folder}" for folder in (*extension.include_dirs, *self.include_dirs)]
        command += [*extension.extra_compile_args, *extension.sources]
        if sys.platform == "win32":
            library = f"python{sysconfig.get_config_var('py_version_nodot')}.lib"
            command += ["-DMS_WIN64", str(Path(sys.base_prefix, "libs", library))]
        elif sys.platform == "darwin":
            command += ["-undefined", "dynamic_lookup"]
        output = Path(self.get_ext_fullpath(extension.name))
        draft = Path(self.build_temp, output.name)  # the linker writes other files beside it
        for folder in (draft.parent, output.parent):
            folder.mkdir(parents=True, exist_ok=True)
        subprocess.run([*command, "-o", str(draft)], check=True)
        shutil.move(draft, output)


def requirements(tags: Iterable[Tag], environment: dict[str, str] | None = None, only: str = "") -> list[str]:
    """Leaves out what a marker would ask for on this Python, though none of its `tags` has a wheel.

    `only` names a group of languages, and leaves out the compilers for the others.
    """
    listed = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["tool"]["requirements"]
    if only and only not in listed["only"]:
        sys.exit(f"WARPSAFE_ONLY is {' or '.join(listed['only'])}, not {only!r}")
    accepted = [str(tag) for tag in tags]
    required = list(listed["everywhere"])
    for group in listed["where-built"]:
        marker = Marker(group["marker"])
        has_wheel = any(fnmatchcase(tag, pattern) for tag in accepted for pattern in group["tags"])
        if has_wheel or not marker.evaluate(environment):
            required += [f"{package}; {marker}" for package in group["packages"]]
    unwanted = listed["only"][only]["without"] if only else []
    return [each for each in required if Requirement(each).name not in unwanted]


if __name__ == "__main__":
    zig = [each for each in requirements(sys_tags()) if Requirement(each).name == "ziglang"]
    setup(
        install_requires=requirements(sys_tags(), only=os.environ.get("WARPSAFE_ONLY", "")),
        setup_requires=zig if needs_zig() else [],  # pip adds it to the build's own environment
        ext_modules=[*core_extensions(), *state_space_extensions()],
        cmdclass={"build_ext": BuildCore},
        options={"build_ext": {"parallel": True}},
    )
