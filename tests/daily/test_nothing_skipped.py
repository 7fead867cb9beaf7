"""A kernel with a race is checked, or named with an exit status that is not 0."""

from pathlib import Path

import pytest

GOOD = "kernel void good(global int *a) { a[get_global_id(0)] = 1; }\n"
RACE = "kernel void race(global int *a) { a[0] = get_global_id(0); }\n"
PLAIN = "__global__ void plain(int *a) { a[blockIdx.x * blockDim.x + threadIdx.x] = 1; }\n"
TEMPLATE = (
    "template <class T, int N = (1 > 0)>\n__global__ void __launch_bounds__(64)\nfill(T *a) { a[0] = threadIdx.x; }\n"
)


@pytest.fixture
def check(command):
    Path("src").mkdir()
    Path("src/good.cl").write_text(GOOD)
    return lambda *words: command("check", *(words or ["src"]), "--target", "H100", "--format", "json")


def verdicts(output):
    return [(each["kernel"], each["verdict"]) for each in output.json["results"] if each["kernel"] != "good"]


def test_a_linked_folder_is_checked_once(check):
    Path("elsewhere").mkdir()
    Path("elsewhere/race.cl").write_text(RACE)
    for link, target in {"src/a": "../elsewhere", "src/b": "../elsewhere", "elsewhere/back": "../src"}.items():
        Path(link).symlink_to(target)
    output = check()
    assert (output.status, [each["file"] for each in output.json["results"]]) == (1, ["src/a/race.cl", "src/good.cl"])


def test_a_link_to_a_folder_above_is_named_unless_it_is_excluded(check):
    Path("src/up").symlink_to("/")
    output = check()
    assert (output.status, len(output.json["results"]), "src/up is a link" in output.err) == (2, 1, True)
    Path("warpsafe.toml").write_text('format = 1\nexclude = ["src/up"]')
    assert check().status == 0


@pytest.mark.parametrize("suffix", ["cl", "cu", "comp", "glsl", "hlsl", "wgsl"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-16-le", "utf-32"])
def test_utf_16_is_refused_by_name(check, suffix, encoding):
    Path(f"src/k.{suffix}").write_text(RACE, encoding)
    for output in (check(), check(f"src/k.{suffix}")):
        assert (output.status, f"k.{suffix} is UTF-16" in output.err) == (2, True)


@pytest.mark.parametrize(
    ("name", "text", "header"),
    [
        ("k.cl", "ENTRY void k(global int *a) { a[0] = get_global_id(0); }", "#define ENTRY kernel"),
        ("k.cu", "", "__global__ void k(int *a) { a[0] = threadIdx.x; }"),
        ("k.comp", "void main() { a = gl_LocalInvocationIndex; }", "#version 450\nlayout(local_size_x = 2) in; %s"),
        ("k.hlsl", "float4 k(float4 at : SV_Position) : SV_Target { a[0] = at.x; return 0; }", "RWBuffer<float> a;"),
    ],
)
def test_an_entry_point_that_only_the_compiler_sees_is_checked(check, name, text, header):
    Path("src/entry.h").write_text(header.replace("%s", "layout(binding = 0) buffer A { uint a; };"))
    Path("src", name).write_text(f'#include "entry.h"\n{text}')
    Path("src/helpers.cl").write_text("int twice(Number x) { return 2 * x; }")
    output = check()
    assert (output.status, "skipped 1 file with no entry point (src/helpers.cl)" in output.err) == (1, True)


@pytest.mark.parametrize("template", [TEMPLATE, f"#define MAKE {' '.join(TEMPLATE.split())}\n\nnamespace n {{ MAKE }}"])
def test_a_template_that_nothing_launches_is_guessed_or_named(check, template):
    Path("src/k.cu").write_text(PLAIN + template)
    assert [verdict for _, verdict in verdicts(check())] == ["pass", "fail"]
    Path("src/k.cu").write_text(PLAIN + template.replace("template <", "template <int STEP, "))
    output = check()
    assert (output.status, verdicts(output)) == (2, [("plain", "pass")])
    assert "fill` is not checked: a template that nothing launches" in output.err
    assert check("src/k.cu", "--kernel", "plain").status == 0


@pytest.mark.parametrize(
    "use",
    [
        "void host(int *a) { fill<<<1, 2>>>(a); }",
        "template __global__ void fill<int>(int *);",
        "// warpsafe: kernel='fill<int>'",
        "// warpsafe: kernel='fill<int>'\n// warpsafe: kernel=plain",
    ],
)
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_template_with_an_instance_is_checked_and_so_is_its_neighbour(check, use, jobs):
    dead = "#if 0\ntemplate <int> __global__ void old() {}\n#endif\ntemplate <int> __global__ void declared();\n"
    Path("src/k.cu").write_text(dead + PLAIN + TEMPLATE + use)
    output = check("src", "--jobs", jobs)
    assert (output.status, sorted(verdicts(output))) == (1, [("fill<int, 1>", "fail"), ("plain", "pass")]), output.err


def test_a_launch_for_one_kernel_hides_neither_a_race_nor_a_refusal_in_the_others(check):
    refused = "int f(int n) { return f(n) + 1; }\nkernel void refused(global int *a) { *a = f(1); }\n"
    Path("src/k.cl").write_text(f"// warpsafe: kernel=good\n{GOOD}{RACE}{refused}")
    output = check()
    assert (output.status, verdicts(output), "recursion is not modelled" in output.err) == (2, [("race", "fail")], True)


def test_each_variant_of_a_unity_kernel_and_an_unmarked_pixel_shader_are_checked(check):
    kernel = "RWBuffer<float> a;\n[numthreads(2, 1, 1)] void k(uint3 i : SV_DispatchThreadID) { a[i.x * N] = i.x; }\n"
    Path("unity.compute").write_text(f"#pragma kernel k N=0\n#pragma kernel k N=1\n{kernel}")
    assert verdicts(check("unity.compute")) == [("k", "fail"), ("k", "pass")]
    pixel = "float4 %s(float4 at : SV_Position) : SV_Target { %s return 0; }\n"
    Path("both.hlsl").write_text(kernel + pixel % ("writes", "a[0] = at.x;") + pixel % ("draws", ""))
    assert verdicts(check("both.hlsl", "-DN=1")) == [("k", "pass"), ("writes", "fail")]


@pytest.mark.parametrize("launch", [(), ("--groups", "1", "--group-size", "2")])
@pytest.mark.parametrize(
    ("body", "verdicts_wanted"),
    [
        ("\n#if __CUDA_ARCH__ >= 1000\na[0] = threadIdx.x;\n#endif\n", {"inconclusive"}),
        ("if (threadIdx.x > a[0]) return;\n#ifdef FAST\na[0] = threadIdx.x;\n#endif\n", {"inconclusive"}),
        (
            "__shared__ int s[9999]; s[threadIdx.x] = 1; __syncthreads();\n#if FAST\n*a = *s;\n#endif\n",
            {"inconclusive"},
        ),
        ("if constexpr (sizeof(int) == 2) a[0] = threadIdx.x;", {"inconclusive"}),
        ('printf("%d", a[threadIdx.x]);', {"pass", "proved"}),
        ("(void)a; return;", {"pass", "proved"}),
        (" /* it only warms the device up */ ", {"pass", "proved"}),
    ],
)
def test_a_body_that_is_compiled_out_is_inconclusive(check, launch, body, verdicts_wanted):
    Path("k.cu").write_text(f"__global__ void k(int *a) {{{body}}}")
    output = check("k.cu", *launch)
    assert verdicts(output)[0][1] in verdicts_wanted
    assert output.status == (3 if "inconclusive" in verdicts_wanted else 0)


def test_a_comment_or_a_declaration_makes_no_kernel_of_a_helper(check):
    Path("src/util.cl").write_text(
        "// Shared by every kernel here: kernel void k() {}\nint twice(int x) { return 2 * x; }"
    )
    Path("src/main.cu").write_text("extern __global__ void k(int *);\nint main() { k<<<1, 1>>>(nullptr); }")
    assert check().status == 0
    Path("src/util.cl").write_text(f"#ifdef FAST\n{RACE}#endif")
    assert check().status == 2


def test_a_file_that_may_hide_a_kernel_and_does_not_compile_is_named(check):
    Path("src/entry.h").write_text("#define ENTRY(name) __global__ void name")
    Path("src/k.cu").write_text('#include "entry.h"\n#include "absent.h"\nENTRY(k)(int *a) { *a = ABSENT; }')
    output = check()
    assert (output.status, output.json["problems"][0]["file"]) == (2, "src/k.cu")


def test_an_instance_of_one_template_does_not_stand_for_its_namesake(check):
    both = f"namespace x {{\n{TEMPLATE}}}\nnamespace y {{\n{TEMPLATE}}}\n"
    Path("src/k.cu").write_text(f"{both}// warpsafe: kernel='x::fill<int>'")
    assert [name.partition("<")[0] for name, _ in verdicts(check())] == ["x::fill", "y::fill"]


def test_a_link_into_an_excluded_folder_is_checked(check):
    Path("vendor/lib").mkdir(parents=True)
    Path("vendor/lib/race.cl").write_text(RACE)
    Path("src/lib").symlink_to("../vendor/lib")
    Path("warpsafe.toml").write_text('format = 1\nexclude = ["vendor"]')
    assert verdicts(check(".")) == [("race", "fail")]


def test_a_named_kernel_is_found_in_an_include(check):
    Path("src/body.h").write_text(RACE)
    Path("src/wrapper.cl").write_text(f'#include "body.h"\n{GOOD}')
    Path("src/broken.cl").write_text(f'#include "absent.h"\n{GOOD}')
    output = check("src", "--kernel", "race")
    assert (output.status, verdicts(output), output.err) == (1, [("race", "fail")], "")
