"""Compiles a shim with the ziglang wheel, so that no other compiler is needed."""

import os
import platform
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from platformdirs import user_cache_path

from warpsafe.errors import InputError
from warpsafe.frontends.llvm.clang import ziglang

GLIBC = 28  # the oldest 2.x that a shim runs on
MOST_LINES_SHOWN = 40


def is_supported() -> bool:
    return sys.platform == "linux" and platform.libc_ver()[0] == "glibc" and platform.machine() in ("x86_64", "aarch64")


def shim_source(api: str, *own: str) -> str:
    """`api` names the shim to `Session.greet`, and `own` is the C that calls `forward`."""
    return "\n".join([f'#define API "{api}"', Path(__file__).with_name("shim.c").read_text(encoding="utf-8"), *own, ""])


def build_library(name: str, source: str, exports: str, spare_folder: Path) -> Path:
    """It is kept in the user's cache, if that can be written. `exports` is a version script."""
    if not is_supported():
        raise InputError(f"{name} needs Linux with glibc, on x86-64 or AArch64")
    digest = sha256(repr((name, source, exports, platform.machine())).encode()).hexdigest()[:32]
    kept = user_cache_path("warpsafe") / "shims" / digest
    with suppress(OSError):
        kept.mkdir(parents=True, exist_ok=True)
        return kept / name if (kept / name).exists() else _compile(kept / name, source, exports)
    return _compile(spare_folder / name, source, exports)


def _compile(library: Path, source: str, exports: str) -> Path:
    with TemporaryDirectory(dir=library.parent) as folder:
        text, script, output = (Path(folder, each) for each in ("shim.c", "exports", library.name))
        text.write_text(source, encoding="utf-8")
        script.write_text(exports, encoding="utf-8")
        flags = ("-Os", "-s", "-w", "-shared", "-Xlinker", f"--version-script={script}", f"-Wl,-soname,{library.name}")
        target = f"{platform.machine()}-linux-gnu.2.{GLIBC}"
        if errors := zig("cc", "-target", target, *flags, str(text), "-o", str(output)):
            raise InputError(f"{library.name} does not compile:\n{shown(errors)}")
        return output.replace(library)


def zig(*words: str, on_delay: Callable[[], None] = lambda: None) -> str:
    """Its complaints, if it fails."""
    command = [str(ziglang() / "zig"), *words]
    patience = 10
    with subprocess.Popen(
        command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        try:
            try:
                output, _ = process.communicate(timeout=patience)
            except subprocess.TimeoutExpired:
                on_delay()
                output, _ = process.communicate()
        finally:
            process.kill()
    if not process.returncode:
        return ""
    return os.fsdecode(output) or f"the compiler ended with status {process.returncode}"


def shown(errors: str) -> str:
    return "\n".join(line[:240] for line in errors.splitlines()[:MOST_LINES_SHOWN])
