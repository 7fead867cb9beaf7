"""The rules of the matrix instructions. Their values are held to a GPU's in tests/cuda/hardware."""

import pytest
from ptx.test_modules import module
from support import findings

import warpsafe

FILL = "mov.u32 r0, tile; mad.lo.u32 r1, t, 16, r0; st.shared.v4.u32 [r1], {t, t, t, t};"
LOAD = "ldmatrix.sync.aligned.m8n8.x2.shared.b16 {r2, r3}, [r1];"
STORE = "stmatrix.sync.aligned.m8n8.x1.shared.b16 [r1], {t};"
MULTIPLY = "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {r2, r3}, {t, t}, {t}, {t, t};"
SYNC, KEEP = "bar.warp.sync -1;", "xor.b32 r2, r2, r3; st.u32 [own], r2;"
ZEROS = "mov.u32 r2, 0; mov.u32 r3, 0;"
TILE = ".shared .align 16 .b8 tile[512];"


@pytest.mark.parametrize(
    ("body", "threads", "expected"),
    [
        (FILL + SYNC + LOAD + KEEP, 32, ""),
        (FILL + LOAD + KEEP, 32, "data-race"),
        (FILL + SYNC + LOAD + FILL + KEEP, 32, "data-race"),
        (FILL + SYNC + STORE + SYNC + LOAD + KEEP, 32, ""),
        (FILL + SYNC + STORE + "ld.shared.u32 r2, [r1];" + KEEP, 32, "data-race"),
        # Only the first 16 lanes' addresses count for two matrices.
        (FILL + SYNC + "setp.ge.u32 q0, t, 16; @q0 mov.u32 r1, 3;" + LOAD + KEEP, 32, ""),
        (FILL + SYNC + "add.u32 r1, r1, 272;" + LOAD + KEEP, 32, "past-the-end"),
        (FILL + SYNC + "add.u32 r1, r1, 8;" + LOAD + KEEP, 32, "bad-access"),
        ("ldmatrix.sync.aligned.m8n8.x1.b16 {r2}, [p]; st.u32 [own+128], r2;", 32, "bad-access"),
        ("mov.u32 r0, tile; mad.lo.u32 r1, t, 16, r0;" + LOAD + KEEP, 32, "never-written"),
        (FILL + SYNC + LOAD + KEEP, 16, "partial-subgroup"),
        (MULTIPLY + KEEP, 64, ""),
        ("setp.lt.u32 q0, t, 32; @q0 " + MULTIPLY + KEEP, 64, ""),
        ("setp.lt.u32 q0, t, 31; @q0 " + MULTIPLY + KEEP, 32, "partial-subgroup"),
        ("setp.lt.u32 q0, t, 16; @q0 " + MULTIPLY + "@!q0 " + MULTIPLY + KEEP, 32, "partial-subgroup"),
        ("setp.eq.u32 q0, t, 5; @q0 exit;" + MULTIPLY + KEEP, 32, "partial-subgroup"),
    ],
)
def test_rules(body, threads, expected):
    result = findings(
        module(ZEROS + body, TILE), "nvidia-volta", groups=1, group_size=threads, args={"data": "int[64]"}
    )
    assert expected in result and " " not in result if expected else result in ("pass", "proved")


def test_a_fragment_is_gathered_again_once_its_register_changes():
    product = "mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {r2, r3}, {r0}, {r0}, {r2, r3};"
    body = (
        f"mov.u32 r2, 0; mov.u32 r3, 0; mov.u32 r0, 1; {product} {product} mov.u32 r0, 3; {product} st.u32 [own], r2;"
    )
    options = {"groups": 1, "group_size": 32, "args": {"data": "int[32]"}, "expect": "all(data == 4 * (1 + 1 + 9))"}
    assert findings(module(body), "nvidia-volta", **options) in ("pass", "proved")


@pytest.mark.parametrize(
    "opcode",
    [
        "mma.sync.aligned.m8n8k4.row.col.f16.f16.f16.f16",
        "mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16",
        "mma.sync.aligned.m16n8k8.col.row.f16.f16.f16.f16",
        "wgmma.mma_async.sp.sync.aligned.m64n8k32.f16.f16.f16",
    ],
)
def test_other_forms_are_refused_by_name(opcode):
    with pytest.raises(warpsafe.InputError, match=f":5: the tensor core instruction `{opcode}` is not modelled"):
        warpsafe.check(module(f"{opcode} {{r2, r3}}, {{t, t}}, {{t}}, {{t, t}};"))
