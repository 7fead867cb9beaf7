"""Kernels meant to break the checker. Each gets a verdict or a refusal, in a process of bounded memory and time."""

import resource
import subprocess
import sys

import pytest

HEADS = {
    "cl": "kernel void k(global int *a) { int i = get_global_id(0);\n%s\n}",
    "cu": "__global__ void k(int *a) { int i = threadIdx.x;\n%s\n}",
    "comp": "#version 450\nlayout(local_size_x = 2) in; layout(binding = 0) buffer A { int a[]; };\n"
    "void main() { int i = int(gl_LocalInvocationIndex);\n%s\n}",
}
DOUBLING = "".join(f"void f{n + 1}(global int *a) {{ f{n}(a); f{n}(a); }}\n" for n in range(40))
CHAIN = "".join(f"void f{n + 1}(global int *a) {{ f{n}(a); }}\n" for n in range(3000))
LEAF = "void f0(global int *a) { a[0]++; }\n"
MACROS = "#define M0 a[i]++;\n" + "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(40))
# Each is a language, what comes before the kernel, its body, the exit status, and part of the output.
CASES = {
    "a count that never repeats": ("cl", "", "for (ulong n = 1; n; n++) a[i] = n;", 3, "no state had repeated"),
    "a count in memory": ("cl", "", "while (atom_inc((global long *)a) >= 0) {}", 3, "no state had repeated"),
    "endless barriers": ("cl", "", "for (ulong n = 1; n; n++) barrier(1);", 3, "inconclusive"),
    "endless releases": (
        "cu",
        "",
        "for (long n = 1; n; n++) { a[i]++; __threadfence(); atomicOr(a + 2, 1); }",
        3,
        "inconclusive",
    ),
    "endless recursion": ("cl", "int f(int n) { return f(n + 1) + 1; }", "a[i] = f(i);", 2, "recurs"),
    "recursion in a shader": ("comp", "", "main();", 2, "ecursion"),
    "calls that double": ("cl", LEAF + DOUBLING, "f40(a);", 2, "instructions"),
    "a long chain of calls": ("cl", LEAF + CHAIN, "f3000(a);", 2, "deep"),
    "macros that double": ("comp", "", MACROS + "M40", 2, "k.comp"),
    "a number as a pointer": ("cl", "", "*(global int *)(0x7f0000001000UL + 4 * i) = 1;", 1, "wild-pointer"),
    "a pointer into another variable": ("cl", "", "a[(1L << 46) + i] = 1;", 1, "out-of-bounds"),
    "a private overrun": ("cl", "", "int own[4]; own[i + 100000000] = 1; a[i] = own[i];", 1, "past-the-end"),
    "a huge private array": ("cl", "", "int own[1 << 28]; own[i] = 1; a[i] = own[a[i]];", 2, "limit"),
    "a huge shared array": ("cl", "", "local int tile[1 << 28]; tile[i] = 1; a[i] = tile[i];", 1, "cannot run on"),
    "the least integer over -1": (
        "cl",
        "",
        "a[i] = (INT_MIN + a[i]) / (a[i] - 1) + LONG_MIN % (a[i] - 1L) / a[i];",
        0,
        "",
    ),
    "deep loops": ("cl", "", "for (int j = 0; j < a[3] + 1; j++) " * 150 + "a[i]++;", 2, "deep"),
    "deep branches": ("cl", "", "if (a[i] < 5) " * 200 + "a[i]++;", 0, "proved"),
    "deep parentheses": ("cl", "", "a[i] = " + "(" * 100_000 + "1" + ")" * 100_000 + ";", 2, "k.cl"),
    "deep parentheses in a shader": ("comp", "", "a[i] = " + "(" * 100_000 + "1" + ")" * 100_000 + ";", 2, "k.comp"),
    "a long sum in a shader": ("comp", "", "a[i] = i" + " + i" * 200_000 + ";", 2, "k.comp"),
    "a long body": ("cl", "", "a[i] = a[i] * 3 + 1;\n" * 3000, 0, "proved"),
}


def capped():
    resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (100, 100))


@pytest.mark.parametrize("name", CASES)
def test_it_ends_in_a_verdict_or_a_refusal(name, tmp_path):
    language, before, body, status, words = CASES[name]
    (tmp_path / f"k.{language}").write_text(f"{before}\n{HEADS[language] % body}".lstrip())
    options = ["--groups", "1", "--group-size", "2", "--arg", "a=int[4]", "--target", "H100", "--budget", "50000000"]
    command = [sys.executable, "-m", "warpsafe", "check", f"k.{language}", *options]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, preexec_fn=capped)
    output = " ".join((done.stdout + done.stderr).split())
    assert (done.returncode, words in output, "Traceback" in output) == (status, True, False), output[-600:]
    assert len(output) < 5000
