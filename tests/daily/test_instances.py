"""Of a template with many instances, some are left out, and the report says so."""

from itertools import product
from pathlib import Path

from warpsafe.frontends import read_kernels
from warpsafe.frontends.source import Source

MIXES = list(product(("int", "float"), range(1, 5), range(1, 5)))
# Only one mix has the line that races.
BODY = "{ if constexpr (A == 2 && B == 3) out[0] = id; else out[A * id + B] = 1; }\n"


def test_the_chosen_instances_have_all_the_code_and_all_the_arguments():
    text = "#define id threadIdx.x\ntemplate <class T, int A, int B> __global__ void k(T *out) " + BODY
    text += "".join(f"template __global__ void k<{type}, {a}, {b}>({type} *);\n" for type, a, b in MIXES)
    kernels = read_kernels(Source("k.cu", text.encode(), samples_instances=True))
    chosen = [tuple(each.name[2:-1].split(", ")) for each in kernels]
    assert [set(column) for column in zip(*chosen, strict=True)] == [{"int", "float"}, set("1234"), set("1234")]
    assert {("1", "1"), ("2", "3"), ("4", "4")} <= {each[1:] for each in chosen}
    assert sum(each.instances_left_out for each in kernels) == len(MIXES) - len(chosen) > 20


def test_the_report_counts_those_left_out(command):
    head = "template <class T, int A, int B> kernel void k(device T *out, uint id [[thread_position_in_grid]]) "
    instance = 'template [[host_name("k_{0}_{1}_{2}")]] kernel void k<{0}, {1}, {2}>(device {0} *, uint);\n'
    Path("k.metal").write_text(head + BODY + "".join(instance.format(*each) for each in MIXES[:17]))

    results = command("check", "k.metal", "--format", "json").json["results"]
    left_out = 17 - len(results)
    assert [each["kernel"] for each in results if each["verdict"] == "fail"] == ["k_int_2_3"]
    assert sum(each.get("instances_left_out", 0) for each in results) == left_out > 0
    text = command("check", "k.metal").out
    assert f"note: {left_out} of the 17 instances of `k` are not checked" in text
    assert text.rstrip().endswith(f"; {left_out} instances of templates left out")
    (notice,) = command("check", "k.metal", "--format", "sarif").json["runs"][0]["invocations"][0][
        "toolExecutionNotifications"
    ]
    assert notice["message"]["text"].startswith(f"{left_out} instances like")
    assert len(command("check", "k.metal", "--all-instances", "--format", "json").json["results"]) == 17


def test_code_that_only_a_later_architecture_has_is_checked(command):
    text = """template <int A, int B> __global__ void k(int *out) {
    #if __CUDA_ARCH__ >= 800
        if constexpr (A == 2 && B == 4) out[0] = threadIdx.x;
    #endif
        out[threadIdx.x + 1] = A + B; }
    """
    text += "".join(f"template __global__ void k<{a}, {b}>(int *);\n" for a, b in product(range(1, 6), range(1, 5)))
    Path("k.cu").write_text(text)
    run = command("check", "k.cu", "--target", "nvidia-pascal", "--target", "nvidia-volta", "--format", "json")
    failing = [(each["kernel"], each["target"]) for each in run.json["results"] if each["verdict"] == "fail"]
    assert failing == [("k<2, 4>", "nvidia-volta")]
