"""Kernels meant to break the checker. Each gets a verdict or a refusal, in a process of bounded memory and time."""

import resource
import subprocess
import sys

import pytest

import warpsafe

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
    "an atomic through the address that another buffer has": (
        "cl",
        "global int other[4];",
        "other[i] = 1; atomic_inc((global int *)((ulong)a[0] + (1UL << 47) + ((ulong)(i + 1) << 48)));",
        1,
        "wild-pointer",
    ),
    "macros that double in C": ("cl", MACROS + "#define ID(x) x", "ID(M40)", 2, "k.cl: the compiler"),
    "an endless include": ("cl", '#include "/dev/zero"', "", 2, "k.cl"),
    "a huge table": ("cl", "global int table[1 << 30];", "table[i] = a[i];", 2, "1 GiB"),
    "a huge table with a value": ("cu", "__device__ int table[1 << 30] = {1};", "table[i] = a[i];", 2, "1 GiB"),
    "a private overrun": ("cl", "", "int own[4]; own[i + 100000000] = 1; a[i] = own[i];", 1, "past-the-end"),
    "a huge private array": ("cl", "", "int own[1 << 28]; own[i] = 1; a[i] = own[a[i]];", 2, "limit"),
    "a huge shared array": ("cl", "", "local int tile[1 << 28]; tile[i] = 1; a[i] = tile[i];", 1, "cannot run on"),
    "the least integer over -1": (
        "cl",
        "",
        "a[i] = (INT_MIN + a[i]) / (a[i] - 1) + LONG_MIN % (a[i] - 1L) / a[i];",
        1,
        "undefined-value",
    ),
    "deep loops": ("cl", "", "for (int j = 0; j < a[3] + 1; j++) " * 150 + "a[i]++;", 2, "deep"),
    "deep branches": ("cl", "", "if (a[i] < 5) " * 200 + "a[i]++;", 0, "proved"),
    "deep parentheses": ("cl", "", "a[i] = " + "(" * 100_000 + "1" + ")" * 100_000 + ";", 2, "k.cl"),
    "deep parentheses in a shader": ("comp", "", "a[i] = " + "(" * 100_000 + "1" + ")" * 100_000 + ";", 2, "k.comp"),
    "a long sum in a shader": ("comp", "", "a[i] = i" + " + i" * 200_000 + ";", 2, "k.comp"),
    "a long body": ("cl", "", "a[i] = a[i] * 3u + 1;\n" * 3000, 0, "proved"),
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


@pytest.mark.parametrize("operation", ["sin(x)", "tgamma(x)", "pow(x, x)", "fmod(x * 1e280, 1e-300)"])
def test_a_slow_operation_spends_more_of_the_budget(operation):
    def verdict(expression):
        loop = f"for (int n = 0; n < 1000; n++) {{ double x = a[i] + n + 1; a[i] = {expression} > 0; }}"
        launch = {"groups": 1, "group_size": 64, "targets": "H100", "budget": 3_000_000, "schedules": 1}
        return warpsafe.check(HEADS["cl"] % loop, **launch).results[0].verdict

    assert (verdict("x * x"), verdict(operation)) == ("proved", "inconclusive")


def test_a_run_that_would_fill_the_memory_is_inconclusive(monkeypatch):
    monkeypatch.setattr("warpsafe.engine.machine.machine_memory", lambda: 64 << 20)
    scatter = "for (uint n = 0; n < 1 << 16; n++) atomic_inc(a + ((n * 64 + i) * 2654435761u >> 7));"
    report = warpsafe.check(HEADS["cl"] % scatter, groups=1, group_size=64, args={"a": "int[33554432]"}, targets="H100")
    assert "outgrew their limit" in report.results[0].reason


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("9**9**9 > 0", "took over 1 seconds"),
        ("sum(range(10**14)) > 0", "took over 1 seconds"),
        ("all(1 for x in range(10**9) for y in range(10**9))", "took over 1 seconds"),
        ("len(a.repeat(200000000)) > 0", "more memory"),
        ("1 << 99999999999 > 0", "more memory"),
        ("len([0] * 9999999999) > 0", "more memory"),
        ("len(a.astype('U199999999')) > 0", "more memory"),
        ("all(big[:, None] <= big)", "more memory"),
    ],
)
def test_an_expectation_has_limits(monkeypatch, condition, words):
    monkeypatch.setattr("warpsafe.launch.evaluation.SECONDS", 1)
    source = "kernel void k(global int *a, global int *big) { a[get_global_id(0)] = 1; }"
    launch = {"groups": 1, "group_size": 4, "args": {"a": "int[4]", "big": "int[100000]"}, "targets": "H100"}
    with pytest.raises(warpsafe.InputError, match=words):
        warpsafe.check(source, expect=condition, **launch)
    assert warpsafe.check(source, expect="a.sum() == 2**2", **launch).ok


def test_the_evaluations_of_one_launch_share_a_limit(monkeypatch):
    monkeypatch.setattr("warpsafe.launch.evaluation.EVALUATIONS", 0)
    with pytest.raises(warpsafe.InputError, match="for the outputs of all schedules"):
        warpsafe.check(HEADS["cl"] % "a[i] = 1;", groups=1, group_size=4, expect="all(x for x in a)", targets="H100")
