"""Tries an installed warpsafe as a user would, outside the checkout: `python tests/installed.py [shaders|cuda]`.

It needs only the standard library, and runs on every system that has a wheel. The argument names a smaller install.
"""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
WARPSAFE = Path(sysconfig.get_path("scripts"), "warpsafe")
ONLY = sys.argv[1] if sys.argv[1:] else ""
HAS_CLANG, HAS_SLANG = ONLY != "shaders", ONLY != "cuda"
HAS_CUDA = HAS_CLANG and sys.platform != "darwin"  # NVIDIA has no wheels for macOS

# Each example, the cause that it must show, and whether this install can read it.
MISTAKES = [
    ("spin_lock.cl", "divergent-spin", HAS_CLANG),
    ("full_mask_in_branch.cu", "mask-names-absent-lane", HAS_CUDA),
    ("missing_barrier.comp", "missing-barrier", HAS_SLANG),
    ("quad_vote_in_branch.hlsl", "partial-subgroup", HAS_SLANG),
    ("claim_once.wgsl", "weak-swap", True),
]
PUT = "void put(uint i) {\n    tile[%s] = i;\n}\n"
INCLUDERS = {
    "k.cl": ('global uint tile[8];\n#include "ïnc/put.h"\nkernel void k() { put(get_local_id(0)); }\n', HAS_CLANG),
    "k.cu": (
        '#define put __device__ put\ntypedef unsigned uint;\n__device__ uint tile[8];\n#include "ïnc/put.h"\n'
        '#undef put\n#include "absent.h"\n__global__ void k() { put(threadIdx.x); }\n',
        HAS_CUDA,
    ),
    "k.comp": (
        '#version 450\nlayout(local_size_x = 8) in;\nshared uint tile[8];\n#include "ïnc/put.h"\n'
        "void main() { put(gl_LocalInvocationIndex); }\n",
        HAS_SLANG,
    ),
    "k.hlsl": (
        'RWStructuredBuffer<uint> tile;\n#include "ïnc/put.h"\n'
        "[numthreads(8, 1, 1)] void k(uint i : SV_GroupIndex) { put(i); }\n",
        HAS_SLANG,
    ),
}
PROGRAM = r"""
#include <stdio.h>
__global__ void count(int* total) { UPDATE; }
int main() {
    int *total, result = 0;
    cudaMalloc(&total, 4);
    cudaMemset(total, 0, 4);
    count<<<2, 32>>>(total);
    cudaMemcpy(&result, total, 4, cudaMemcpyDeviceToHost);
    printf("counted %d\n", result);
}
"""


def warpsafe(*words, status):
    print("warpsafe", *map(ascii, words), flush=True)
    done = subprocess.run([WARPSAFE, *words], stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8")
    assert done.returncode == status, f"exit status {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def findings(*words, status):
    results = json.loads(warpsafe("check", *words, "--format", "json", status=status).stdout)["results"]
    return [(Path(result["file"]).name, finding) for result in results for finding in result["findings"]]


def try_each_language():
    for name, cause, is_readable in MISTAKES:
        shutil.copy(EXAMPLES / "mistakes" / name, name)
        if is_readable:
            assert cause in {finding["cause"] for _, finding in findings(name, "--strict", status=1)}
        else:
            assert " needs " in warpsafe("check", name, status=2).stderr


def try_a_project():
    """Includes, settings, workers, and a cache that must notice a changed header."""
    header = Path("my prøject", "ïnc", "put.h")
    header.parent.mkdir(parents=True)
    header.write_text(PUT % "i", newline="\r\n")
    names = {name for name, (_, is_readable) in INCLUDERS.items() if is_readable}
    for name in names:
        Path("my prøject", name).write_text(INCLUDERS[name][0], "utf-8-sig", newline="\r\n")
    settings = 'format = 1\ntargets = ["nvidia-volta"]\n[[launch]]\nfile = "k.*"\ngroups = 1\ngroup_size = 8\n'
    Path("my prøject", "warpsafe.toml").write_text(settings)
    assert not findings("my prøject", status=0)
    header.write_text(PUT % "0")
    races = findings("my prøject", "--jobs", "2", status=1)
    assert {name for name, _ in races} == names
    assert {(Path(race["locations"][0]["file"]), race["locations"][0]["line"]) for _, race in races} == {(header, 2)}


def try_a_repair():
    name = "missing_barrier.cl" if HAS_CLANG else "missing_barrier.comp"
    shutil.copy(EXAMPLES / "mistakes" / name, name)
    assert "barrier(" in warpsafe("fix", name, "--write", status=0).stdout
    warpsafe("check", name, "--format", "html", "--output", "page.html", status=0)
    assert name in Path("page.html").read_text("utf-8")


def try_a_program():
    if not HAS_CLANG:
        return
    idle = warpsafe("run", "--", sys.executable, "-c", "print('no launch')", status=3)
    assert "no launch" in idle.stdout and "nothing was checked" in idle.stderr
    if HAS_CUDA and sys.platform == "linux":
        Path("app.cu").write_text(PROGRAM)
        assert "counted 64" in warpsafe("run", "app.cu", "-DUPDATE=atomicAdd(total, 1)", status=0).stdout


def try_the_language_server():
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}}})
    message = f"Content-Length: {len(request)}\r\n\r\n{request}".encode()
    assert b"codeActionProvider" in subprocess.run([WARPSAFE, "lsp"], input=message, capture_output=True).stdout


if __name__ == "__main__":
    os.environ.pop("PYTHONPATH", None)
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WARPSAFE_CACHE"] = str(Path(folder, "cache"))
        os.chdir(folder)
        try:
            for trial in (try_each_language, try_a_project, try_a_repair, try_a_program, try_the_language_server):
                trial()
        finally:
            os.chdir(EXAMPLES)  # Windows cannot delete a working folder
    print("The installed warpsafe works.")
