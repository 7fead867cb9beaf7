"""A build's own commands: a compilation database, nvcc's flags, headers in folders, and PyTorch."""

import json
from pathlib import Path

import pytest

from warpsafe.cli.nvcc import in_own_words

KERNEL = """\
#include <sizes.h>
__global__ void k(int *a) { a[(blockIdx.x * blockDim.x + threadIdx.x) / SHARERS] = threadIdx.x + BIAS + FIRST; }
"""


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def results(output):
    return [(each["file"], each["kernel"], each["verdict"]) for each in output.json["results"]]


def test_each_file_of_a_database_is_checked_with_each_of_its_commands(command):
    common = "--options-file paths.rsp -include ../first.h -gencode arch=compute_80,code=sm_80 --new-flag -x cu -c"
    entry = {"directory": str(Path("build").absolute()), "file": "../src/k.cpp"}
    entries = [
        entry | {"command": f'/usr/bin/nvcc {common} -DSHARERS="(2 - 1)" ../src/k.cpp -o k.o'},
        entry | {"arguments": ["nvcc", *common.split(), "-Xcompiler=-fPIC,-DSHARERS=2", "../src/k.cpp"]},
        entry | {"file": "host.cpp", "command": "c++ -c host.cpp"},
    ]
    write({"src/k.cpp": KERNEL, "my é/sizes.h": "#define BIAS 1", "first.h": "#define FIRST 1"})
    write({"build/paths.rsp": '-isystem "../my é"', "build/compile_commands.json": json.dumps(entries)})
    output = command("check", "build/compile_commands.json", "--format", "json")
    assert results(output) == [("src/k.cpp", "k", "pass"), ("src/k.cpp", "k", "fail")]
    assert {each["compiled_as"] for each in output.json["results"]} == {"CUDA with __CUDA_ARCH__ 800"}
    assert "-include" in output.json["results"][1]["findings"][0]["replay_command"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[", "is not JSON"),
        ("{}", "is no compilation database"),
        ('[{"file": "k.cu"}]', "entry 1: it needs `directory`"),
        ('[{"file": "k.cu", "directory": ".", "command": "nvcc \\"k.cu"}]', "no closing quotation"),
        ('[{"file": "k.cu", "directory": ".", "command": "nvcc @absent.rsp"}]', "cannot read absent.rsp"),
        ('[{"file": "k.c", "directory": ".", "command": "cc k.c"}]', "no command that compiles CUDA"),
    ],
)
def test_a_bad_database_is_refused_with_its_cause(command, text, complaint):
    write({"compile_commands.json": text})
    output = command("check", "compile_commands.json")
    assert (output.status, complaint in output.err) == (2, True)


@pytest.mark.parametrize(
    ("flags", "own"),
    [
        ("-O3 --use_fast_math -lineinfo -Xptxas -v -Xcompiler -fPIC -lcublas -o app -rdc=true k.cu", "k.cu"),
        ("-DA -DB=2 -UA -I inc -isystem sys -std=c++20 k.cu", "-D=B=2 -I=inc -I=sys -std=c++20 k.cu"),
        ("-arch sm_86 -gencode=arch=compute_90a,code=sm_90a k.cu", "--target=sm_86 --target=sm_90 k.cu"),
        ("-DA,B=1 -DC=1,D=2 -DE=int,long k.cu", "-D=A -D=B=1 -D=C=1 -D=D=2 -D=E=int,long k.cu"),
        ("-arch=sm_52 -code=sm_80 -arch=native k.cu", "k.cu"),
        ("-arch=sm_80 --target pascal --unknown k.cu", "--target pascal --unknown k.cu"),
    ],
)
def test_the_flags_of_nvcc_become_options(flags, own):
    assert in_own_words(flags.split()) == own.split()


def test_a_header_in_a_folder_is_checked_once(command):
    racy = "__global__ void {}(Word *a) {{ *a = threadIdx.x; }}\n"
    write({"src/main.cu": 'using Word = int;\n#include "part.cuh"', "src/part.cuh": racy.format("part")})
    write({"src/alone.cuh": "using Word = int;\n" + racy.format("alone")})
    output = command("check", "src", "--format", "json", "-arch=sm_80")
    assert results(output) == [("src/alone.cuh", "alone", "fail"), ("src/main.cu", "part", "fail")]


def test_pytorch_is_found_in_the_environment_when_a_kernel_needs_it(command, monkeypatch):
    write({"site/torch/__init__.py": "raise ImportError", "site/torch/include/c10/word.h": "using Word = int;"})
    write({"k.cu": "#include <c10/word.h>\n__global__ void k(Word *a) { *a = threadIdx.x; }"})
    monkeypatch.syspath_prepend(Path("site").absolute())
    output = command("check", "k.cu", "--format", "json", "-arch=sm_80")
    assert (results(output), output.json["results"][0]["notes"]) == ([("k.cu", "k", "fail")], [])


def test_precompiled_headers_serve_until_they_would_differ(command, monkeypatch, cache_folder):
    def verdict(*options):
        (result,) = command("check", "k.cu", "--format", "json", "-arch=sm_80", *launch, *options).json["results"]
        return result["verdict"], [at["line"] for each in result["findings"] for at in each["locations"]][:1]

    def stored():
        return sorted(cache_folder.glob("headers/*/header.pch"))

    launch = "--groups", "1", "--group-size", "2", "--arg", "a=int[2]"
    text = '/* #include <no.h>\n*/\n#include "c10/word.h"\n'
    text += "{}__global__ void k(PackedTensorAccessor a) {{ a[AT] = threadIdx.x; }}"
    header = "#pragma once\nusing PackedTensorAccessor = int *;\n#define AT {}\n"
    write({"site/torch/__init__.py": "", "site/torch/include/c10/word.h": header.format(0), "k.cu": text.format("")})
    monkeypatch.syspath_prepend(Path("site").absolute())
    assert (verdict("--no-cache"), stored()) == (("fail", [4]), [])
    assert verdict() == ("fail", [4])
    (first,) = stored()

    write({"k.cu": text.format("\n\n")})
    assert (verdict(), stored()) == (("fail", [6]), [first])
    first.write_bytes(b"damaged")
    assert verdict() == ("fail", [6])
    write({"site/torch/include/c10/word.h": header.format("threadIdx.x")})
    assert verdict() == ("proved", [])
    write({"c10/word.h": header.format(1)})  # it hides the library's
    assert verdict() == ("fail", [6])
