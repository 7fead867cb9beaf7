"""What `pip install .` asks for on each platform, and what warpsafe does without the packages that it leaves out."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from packaging import tags
from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]
EVERYWHERE = {"numpy", "ziglang"}
SLANG = {"slangpy"}
NVIDIA = {"nvidia-cuda-runtime", "nvidia-cuda-crt", "nvidia-cuda-cccl"}


def glibc(minor, machine):
    return "linux", machine, [f"manylinux_2_{each}_{machine}" for each in range(5, minor + 1)]


def macos(release, machine):
    return "darwin", machine, list(tags.mac_platforms((release, 0), machine))


# `sys_platform`, `platform_machine`, and the platform tags that pip accepts.
PLATFORMS = {
    "Debian 12": glibc(36, "x86_64"),
    "Debian 12 on Arm": glibc(36, "aarch64"),
    "RHEL 9": glibc(34, "x86_64"),
    "Ubuntu 20.04": glibc(31, "x86_64"),
    "RHEL 8 on Arm": glibc(28, "aarch64"),
    "Linux on POWER": glibc(36, "ppc64le"),
    "32-bit Raspberry Pi OS": ("linux", "aarch64", ["manylinux_2_34_armv7l", "manylinux_2_17_armv7l"]),
    "Alpine": ("linux", "x86_64", ["musllinux_1_2_x86_64", "musllinux_1_1_x86_64"]),
    "macOS 14": macos(14, "arm64"),
    "macOS 15": macos(15, "arm64"),
    "macOS 26": macos(26, "arm64"),
    "macOS 26 on Intel": macos(26, "x86_64"),
    "Windows": ("win32", "AMD64", ["win_amd64"]),
    "Windows with a 32-bit Python": ("win32", "AMD64", ["win32"]),
    "Windows on Arm": ("win32", "ARM64", ["win_arm64"]),
}

# What the package index has wheels of, among the allowed versions.
WHEELS = [
    ("Debian 12", "cp311", SLANG | NVIDIA),
    ("Debian 12", "cp314", SLANG | NVIDIA),
    ("Debian 12", "cp314t", NVIDIA),
    ("Debian 12", "cp315", NVIDIA),
    ("Debian 12", "pypy311_pp73", NVIDIA),
    ("Debian 12 on Arm", "cp312", SLANG | NVIDIA),
    ("RHEL 9", "cp311", SLANG | NVIDIA),
    ("Ubuntu 20.04", "cp311", NVIDIA),
    ("RHEL 8 on Arm", "cp312", NVIDIA),
    ("Linux on POWER", "cp311", set()),
    ("32-bit Raspberry Pi OS", "cp311", set()),
    ("Alpine", "cp312", set()),
    ("macOS 14", "cp313", set()),
    ("macOS 15", "cp313", SLANG),
    ("macOS 15", "cp314", set()),
    ("macOS 26", "cp311", SLANG),
    ("macOS 26", "cp314", SLANG),
    ("macOS 26 on Intel", "cp313", set()),
    ("Windows", "cp313", SLANG | NVIDIA),
    ("Windows", "cp313t", NVIDIA),
    ("Windows with a 32-bit Python", "cp313", set()),
    ("Windows on Arm", "cp313", NVIDIA),
]

KERNELS = {
    ".cl": "kernel void k() {}",
    ".cu": "__global__ void k() {}",
    ".wgsl": "@compute @workgroup_size(1) fn k() {}",
    ".comp": "#version 450\nlayout(local_size_x = 1) in; void main() {}",
    ".hlsl": "[numthreads(1, 1, 1)] void k() {}",
}


def python(platform, abi):
    """The tags that it accepts, and the values of its markers."""
    system, machine, platforms = PLATFORMS[platform]
    is_cpython, minor = abi.startswith("cp"), int(abi.partition("3")[2][:2])
    interpreter = f"{'cp' if is_cpython else 'pp'}3{minor}"
    accepted = [*tags.generic_tags(interpreter, [abi], platforms)]
    accepted += tags.compatible_tags((3, minor), interpreter, platforms)
    return accepted, {
        "sys_platform": system,
        "platform_machine": machine,
        "implementation_name": "cpython" if is_cpython else "pypy",
        "python_version": f"3.{minor}",
    }


@pytest.fixture
def installed(monkeypatch):
    monkeypatch.chdir(ROOT)
    requirements = runpy.run_path("setup.py")["requirements"]

    def names(built_by, installed_by, only=""):
        listed = map(Requirement, requirements(*built_by, only))
        return {each.name for each in listed if not each.marker or each.marker.evaluate(installed_by[1])}

    return names


@pytest.mark.parametrize(("platform", "abi", "wheels"), WHEELS, ids=[f"{row[0]}, {row[1]}" for row in WHEELS])
def test_a_build_requires_exactly_what_has_a_wheel(installed, platform, abi, wheels):
    names = installed(python(platform, abi), python(platform, abi))
    assert names & (SLANG | NVIDIA) == wheels
    assert names >= EVERYWHERE


@pytest.mark.parametrize(
    ("built_on", "installed_on", "wheels"),
    [
        ("macOS 26 on Intel", "Debian 12", SLANG | NVIDIA),
        ("Debian 12", "macOS 26", SLANG),
        ("Debian 12", "macOS 26 on Intel", set()),
        ("Debian 12", "Linux on POWER", set()),
        ("Debian 12", "Windows on Arm", NVIDIA),
    ],
)
def test_markers_serve_a_lock_file_that_is_made_on_another_platform(installed, built_on, installed_on, wheels):
    assert installed(python(built_on, "cp313"), python(installed_on, "cp313")) & (SLANG | NVIDIA) == wheels


def test_a_smaller_install_leaves_out_only_the_other_compilers(installed):
    debian = python("Debian 12", "cp311")
    everything = installed(debian, debian)
    assert everything - installed(debian, debian, "cuda") == SLANG
    assert everything - installed(debian, debian, "shaders") == NVIDIA | {"ziglang"}
    with pytest.raises(SystemExit, match="WARPSAFE_ONLY is shaders or cuda, not 'glsl'"):
        installed(debian, debian, "glsl")


@pytest.mark.parametrize(
    ("package", "refused", "advice"),
    [
        ("slangpy", {".comp", ".hlsl"}, "in the slangpy package"),
        ("nvidia", {".cu"}, "needs NVIDIA's headers"),
        ("ziglang", {".cl", ".cu"}, "needs the ziglang package"),
    ],
)
def test_a_missing_package_costs_only_its_own_languages(tmp_path, package, refused, advice):
    # In a process of its own, since this one may already have started the compilers.
    program = f"import sys; sys.modules[{package!r}] = None; from warpsafe.cli import main; sys.exit(main())"
    for suffix, text in KERNELS.items():
        path = tmp_path / f"kernel{suffix}"
        path.write_text(text)
        done = subprocess.run([sys.executable, "-c", program, "check", path], capture_output=True, text=True)
        assert (done.returncode, advice in done.stderr) == ((2, True) if suffix in refused else (0, False)), done.stderr
