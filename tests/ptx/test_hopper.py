"""The rules of bulk copies, warpgroups and clusters. Their values are held to a GPU's in tests/cuda/hardware."""

import ml_dtypes
import numpy as np
import pytest
from ptx.test_modules import VOLTA, module
from support import findings, run

import warpsafe

SHARED = ".shared .align 1024 .b8 tile[4096]; .shared .align 8 .b64 bar[2];"
START = (
    "setp.eq.u32 q0, t, 0; setp.eq.u32 q1, t, 32; mov.u32 r0, tile; mad.lo.u32 r1, t, 4, r0; mov.u32 r2, 0;"
    "@q0 mbarrier.init.shared.b64 [bar], 1; @q0 mbarrier.init.shared.b64 [bar+8], 1; bar.sync 0;"
)
SYNC, FENCE = "bar.sync 0;", "fence.proxy.async;"
WRITE, READ = "st.shared.u32 [r1], t;", "ld.shared.u32 r2, [r1]; st.u32 [own+1024], r2;"
SIGNAL = "mbarrier::complete_tx::bytes"
STORE = "@q0 cp.async.bulk.global.shared::cta.bulk_group [p], [tile], 256; cp.async.bulk.commit_group;"
REDUCE = STORE.replace("cp.async.bulk.global", "cp.reduce.async.bulk.global").replace("_group [", "_group.add.u32 [")
READ_DONE, DONE = "cp.async.bulk.wait_group.read 0;", "cp.async.bulk.wait_group 0;"
READY = WRITE + FENCE + SYNC
IN_FLIGHT, UNFENCED, BYTE_COUNT = "data-race/copy-in-flight", "data-race/missing-proxy-fence", "hang/byte-count"
BAD_ACCESS, BAD_BARRIER = "out-of-bounds/bad-access", "barrier-divergence/bad-barrier"


def load(size=256, at=0, bar=0):
    return f"@q0 cp.async.bulk.shared::cluster.global.{SIGNAL} [tile+{at}], [p], {size}, [bar+{bar}];"


def expect(size=256, bar=0):
    return f"@q0 mbarrier.arrive.expect_tx.shared.b64 _, [bar+{bar}], {size};"


def wait(bar=0, parity=0):
    return f"{{ L: mbarrier.try_wait.parity.shared.b64 q3, [bar+{bar}], {parity}; @!q3 bra L; }}"


def kernel(body, *, directives="", parameters=""):
    """Each instruction has a line of its own, since a race is known by its two lines."""
    text = module(
        (START + body).replace(";", ";\n"), SHARED, parameters=f".param .u64 .ptr data, .param .u32 n{parameters}"
    )
    return text.replace("sm_80", "sm_90a").replace(") {", f") {directives} {{", 1)


def found(body, threads=64, groups=1, args=None, *, directives="", parameters="", **options):
    text, args = kernel(body, directives=directives, parameters=parameters), {"data": "int[1024]:iota", **(args or {})}
    result = findings(text, VOLTA, groups=groups, group_size=threads, args=args, **{"schedules": 4, **options})
    return "" if result in ("pass", "proved") else result


COPIES = {
    "a load": (expect() + load() + wait() + READ, ""),
    "bytes expected after the copy": (load() + expect() + wait() + READ, ""),
    "too many bytes expected": (expect(512) + load() + wait() + READ, BYTE_COUNT),
    "elements for bytes": (expect(64) + load() + wait() + READ, BYTE_COUNT),
    "a second copy left out": (expect() + load(at=256) + load() + wait() + READ, IN_FLIGHT),
    "a wait for the phase before": (wait(parity=1) + SYNC + expect() + load() + SYNC + READ, IN_FLIGHT),
    "the other barrier": (expect() + load() + expect(bar=8) + load(at=256, bar=8) + wait(8) + READ, IN_FLIGHT),
    "a barrier for a wait": (expect() + load() + SYNC + READ, IN_FLIGHT),
    "a refill": (expect() + load() + wait() + READ + SYNC + expect() + load() + wait(parity=1), ""),
    "an early refill": (expect() + load() + wait() + READ + load(bar=8), "data-race/missing-barrier"),
    "a load over a write": (WRITE + SYNC + expect() + load() + wait(), UNFENCED),
    "a ragged size": (expect(40) + load(40) + wait(), BAD_ACCESS),
    "a ragged address": (expect() + load(at=8) + wait(), BAD_ACCESS),
    "the writers' fence": (READY + STORE + DONE, ""),
    "the starter's fence": (WRITE + SYNC + "@q0 " + FENCE + STORE + DONE, ""),
    "a third thread's fence": (WRITE + SYNC + "@q1 " + FENCE + SYNC + STORE + DONE, ""),
    "no fence": (WRITE + SYNC + "fence.sc.sys;" + STORE + DONE, UNFENCED),
    "a fence too early": (FENCE + WRITE + SYNC + STORE + DONE, UNFENCED),
    "a fence that the starter is not after": (WRITE + SYNC + "@q1 " + FENCE + STORE + DONE, UNFENCED),
    "one writer's fence": (WRITE + "@q0 " + FENCE + SYNC + STORE + DONE, UNFENCED),
    "a fence for global memory": (WRITE + "fence.proxy.async.global;" + SYNC + STORE + DONE, UNFENCED),
    "a source in global memory": ("st.u32 [own], t; fence.proxy.async.shared::cta;" + SYNC + load(), UNFENCED),
    "after cp.async": (
        "cp.async.ca.shared.global [r1], [own+2048], 4; cp.async.wait_all;" + SYNC + STORE,
        f"~{UNFENCED}",
    ),
    "a tile reused": (READY + STORE + READ_DONE + SYNC + WRITE, ""),
    "a tile reused early": (READY + STORE + SYNC + WRITE + DONE, IN_FLIGHT),
    "the wait of cp.async": (READY + STORE + "cp.async.wait_all;" + SYNC + WRITE, IN_FLIGHT),
    "a target read early": (READY + STORE + READ_DONE + "@q0 ld.u32 r2, [p]; st.u32 [own+1024], r2;", IN_FLIGHT),
    "two reductions": (READY + REDUCE + REDUCE + DONE + "@q0 ld.u32 r2, [p]; st.u32 [own+1024], r2;", ""),
    "a reduction read early": (READY + REDUCE + "@q0 ld.u32 r2, [p]; st.u32 [own+1024], r2;", IN_FLIGHT),
    "a return before a barrier": (READY + STORE + "@q1 bra END;" + SYNC + READ + "END: ret;", ""),
}


@pytest.mark.parametrize("name", COPIES)
def test_bulk_copies(name):
    body, expected = COPIES[name]
    assert found(body) == expected


FILL = "".join(f"st.shared.u32 [r1+{at}], 0x3c003c00;" for at in range(0, 2048, 512))
DESCRIBE = "shr.u32 r3, r0, 4; cvt.u64.u32 d0, r3; or.b64 d0, d0, 0x1000080000;"
PRODUCT = "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%s}, d0, d0, %d, 1, 1, 0, 0;"
FIRST, AGAIN, OTHER = PRODUCT % ("r4, r5, r6, r7", 0), PRODUCT % ("r4, r5, r6, r7", 1), PRODUCT % ("r2, r3, r8, m", 0)
ARRIVE, COMMIT, AWAIT = (
    "wgmma.fence.sync.aligned;",
    "wgmma.commit_group.sync.aligned;",
    "wgmma.wait_group.sync.aligned %d;",
)
BEGUN, KEEP = FILL + FENCE + SYNC + DESCRIBE + ARRIVE + FIRST, "st.u32 [own], r4;"
RELEASE = "@q0 mbarrier.arrive.shared.b64 _, [bar];"
TOO_EARLY, PARTIAL = "uninitialized-read/undefined-value", "subgroup-misuse/partial-subgroup"
PRODUCTS = {
    "two in a chain": (BEGUN + AGAIN + COMMIT + AWAIT % 0 + KEEP, ""),
    "no proxy fence": (FILL + SYNC + DESCRIBE + ARRIVE + FIRST + COMMIT + AWAIT % 0 + KEEP, UNFENCED),
    "no wgmma.fence": (FILL + FENCE + SYNC + DESCRIBE + FIRST + COMMIT + AWAIT % 0 + KEEP, PARTIAL),
    "no wait": (BEGUN + COMMIT + KEEP, TOO_EARLY),
    "a part of it": (BEGUN + COMMIT + "shr.u32 r2, r4, 4; and.b32 r2, r2, 255; st.u32 [own], r2;", TOO_EARLY),
    "no commit": (BEGUN + AWAIT % 0 + KEEP, TOO_EARLY),
    "the older group": (BEGUN + COMMIT + OTHER + COMMIT + AWAIT % 1 + KEEP + AWAIT % 0, ""),
    "the newer group": (BEGUN + COMMIT + AWAIT % 1 + "add.f32 r4, r4, r5;" + AWAIT % 0 + KEEP, TOO_EARLY),
    "unset sums": (BEGUN.replace(FIRST, AGAIN) + COMMIT + AWAIT % 0 + KEEP, "uninitialized-read/never-written"),
    "a tile written early": (BEGUN + COMMIT + SYNC + WRITE + AWAIT % 0, IN_FLIGHT),
    "a wait is no barrier": (
        BEGUN + COMMIT + "st.u32 [own+4], t;" + AWAIT % 0 + "ld.u32 r2, [own]; st.u32 [own+1024], r2;",
        "data-race/missing-barrier",
    ),
    "three warps wait": (BEGUN + COMMIT + "setp.lt.u32 q2, t, 96; @q2 " + AWAIT % 0, PARTIAL),
}


@pytest.mark.parametrize("name", PRODUCTS)
def test_warpgroups(name):
    body, expected = PRODUCTS[name]
    assert found(body, 128) == expected


@pytest.mark.parametrize(("end", "expected"), [(AWAIT % 0 + RELEASE, ""), (SYNC + RELEASE + AWAIT % 0, IN_FLIGHT)])
def test_one_thread_releases_a_tile_for_its_warpgroup(end, expected):
    consumer = (BEGUN + COMMIT + end).replace(SYNC, "bar.sync 1, 128;")
    producer = wait() + "st.shared.u32 [tile+1536], 0;"
    assert found(f"setp.eq.u32 q2, t, 128; @q2 bra PRODUCE; {consumer} ret; PRODUCE: {producer}", 129) == expected


def assumed(body, threads=128, groups=1, directives=""):
    options = {"groups": groups, "group_size": threads, "args": {"data": "int[1024]"}, "schedules": 1}
    (result,) = warpsafe.check(kernel(body, directives=directives), targets=VOLTA, **options).results
    assert result.verdict == "pass"
    return [each.split()[0] for each in result.leniencies or ()]


FROM_REGISTERS = AGAIN.replace("}, d0,", "}, {r2, r2, r2, r2},").replace("0, 0;", "0;")
SCALED = BEGUN + COMMIT + AWAIT % 0 + "add.f32 r4, r4, r4;"


@pytest.mark.parametrize(
    ("start", "is_doubtful"),
    [
        (
            SCALED + ARRIVE + AGAIN + FROM_REGISTERS + FROM_REGISTERS + COMMIT + AWAIT % 0 + ARRIVE + FROM_REGISTERS,
            False,
        ),
        (SCALED + AGAIN, True),
        (BEGUN + COMMIT + "mov.b32 r4, t;", True),
        (BEGUN + FROM_REGISTERS + COMMIT + "mov.b32 r2, t;" + ARRIVE + FROM_REGISTERS, True),
    ],
)
def test_registers_that_may_lack_a_fence_or_a_wait_are_named(start, is_doubtful):
    assert assumed(start + COMMIT + AWAIT % 0 + KEEP) == ["wgmma-registers-are-left-alone"] * is_doubtful


def test_a_warpgroup_needs_four_warps():
    assert found(ARRIVE, 96) == PARTIAL


PAIRS = ".reqnctapercluster 2"
ARRIVAL, DEPARTURE = "barrier.cluster.arrive;", "barrier.cluster.wait;"
MEET, RELAXED = ARRIVAL + DEPARTURE, "barrier.cluster.arrive.relaxed;" + DEPARTURE
PEER = (
    "mov.u32 r4, %cluster_ctarank; xor.b32 r5, r4, 1; mapa.shared::cluster.u32 r6, r1, r5; mov.u32 r7, bar;"
    "mapa.shared::cluster.u32 r7, r7, r5; mov.u32 r3, %ctaid.x; mad.wide.u32 own, r3, 256, own; setp.eq.u32 q2, r4, 1;"
)
FETCH = "ld.shared::cluster.u32 r2, [r6]; st.u32 [own+1024], r2;"
SEND = f"st.async.shared::cluster.{SIGNAL}.u32 [r6], t, [r7];"
FORWARD = f"@q0 cp.async.bulk.shared::cluster.shared::cta.{SIGNAL} [r6+1024], [tile], 256, [r7];"
MULTICAST = f"@q0 cp.async.bulk.shared::cluster.global.{SIGNAL}.multicast::cluster [tile], [p], 256, [bar], %d;"
BY_ONE = "and.pred q1, q0, q2;"
EXITED, NO_BARRIER = "data-race/block-exited", "data-race/unsynchronized"
CLUSTERS = {
    "a read between two meetings": (WRITE + MEET + FETCH + MEET, ""),
    "no last meeting": (WRITE + MEET + FETCH, EXITED),
    "one thread of the later block": (
        WRITE + MEET + BY_ONE + "@q1 ld.shared::cluster.u32 r2, [r6];" + KEEP.replace("r4", "r2"),
        EXITED,
    ),
    "a last arrival with no wait": (WRITE + MEET + FETCH + ARRIVAL, EXITED),
    "no first meeting": ("st.shared::cluster.u32 [r6], t;" + MEET + READ, "data-race/block-not-started"),
    "a write after the meeting": (WRITE + MEET + WRITE + FETCH + MEET, NO_BARRIER),
    "a relaxed meeting": (WRITE + RELAXED + FETCH + MEET, "data-race/missing-fence"),
    "a fence and a relaxed meeting": (WRITE + "fence.acq_rel.cluster;" + RELAXED + FETCH + MEET, ""),
    "unwritten memory": (MEET + FETCH + MEET, "uninitialized-read/never-written"),
    "past the peer's array": (WRITE + MEET + FETCH.replace("[r6]", "[r6+4096]") + MEET, "out-of-bounds/past-the-end"),
    "no such rank": ("mapa.shared::cluster.u32 r6, r1, 2;", BAD_ACCESS),
    "threads that return": (WRITE + "@q1 ret;" + SYNC + MEET + MEET, ""),
    "two arrivals": (ARRIVAL + MEET, BAD_BARRIER),
    "a wait alone": (DEPARTURE, BAD_BARRIER),
    "atomics of the cluster": (
        WRITE + MEET + "red.shared.add.u32 [r1], 1; red.shared::cluster.add.u32 [r6], 1;" + MEET,
        "",
    ),
    "atomics of a block": (
        WRITE + MEET + "red.cta.shared.add.u32 [r1], 1; red.cta.shared::cluster.add.u32 [r6], 1;" + MEET,
        "data-race/narrow-scope",
    ),
    "a cluster's atomic in two clusters": ("red.cluster.global.add.u32 [p], 1;", "data-race/narrow-scope"),
    "a store that signals": (MEET + SEND + expect() + wait() + READ, ""),
    "a store that nobody awaits": (MEET + SEND, EXITED),
    "a copy between blocks": (READY + MEET + FORWARD + expect() + wait() + MEET, ""),
    "its source leaves": (READY + MEET + FORWARD + expect() + wait(), EXITED),
    "a multicast": (MEET + BY_ONE + (MULTICAST % 3).replace("q0", "q1") + expect() + wait() + READ, ""),
    "a multicast from both": (MEET + MULTICAST % 3 + expect(512) + wait() + MEET, NO_BARRIER),
    "a multicast that misses one": (
        MEET + BY_ONE + (MULTICAST % 1).replace("q0", "q1") + expect() + wait(),
        BYTE_COUNT,
    ),
    "a wait at the peer's barrier": (MEET + "mbarrier.test_wait.parity.shared.b64 q3, [r7], 1;" + MEET, BAD_BARRIER),
}


@pytest.mark.parametrize("name", CLUSTERS)
def test_clusters(name):
    body, expected = CLUSTERS[name]
    assert found(PEER + body, groups=4, directives=PAIRS) == expected


@pytest.mark.parametrize(("arriving", "waiting"), [("cluster", "cluster"), ("cta", "cluster"), ("cluster", "cta")])
def test_a_barrier_that_orders_more_than_its_scope_is_named(arriving, waiting):
    arrival = f"@q0 mbarrier.arrive.release.{arriving}.shared::cluster.b64 _, [r7];"
    body = PEER + MEET + arrival + wait().replace(".parity", f".parity.acquire.{waiting}") + MEET
    assert assumed(body, 32, 2, PAIRS) == ["mbarriers-order-the-cluster"] * ("cta" in (arriving, waiting))


@pytest.mark.parametrize(("scope", "expected"), [("gpu", ""), ("cluster", "data-race/narrow-scope")])
def test_a_clusters_fence_reaches_no_other_cluster(scope, expected):
    body = (
        "mov.u32 r3, %ctaid.x; @!q0 ret;"
        f"mad.wide.u32 d1, r3, 4, p; st.u32 [d1+64], r3; fence.acq_rel.{scope}; atom.add.u32 r4, [p], 1;"
        f"setp.ne.u32 q2, r4, 3; @q2 ret; fence.acq_rel.{scope}; ld.u32 r2, [p+64]; st.u32 [p+128], r2;"
    )
    assert found(body, groups=4, directives=PAIRS) == expected
    assert found(body, groups=4, directives=".reqnctapercluster 4") == ""


def test_the_launch_gives_a_cluster_that_the_source_leaves_open():
    body = (
        "mov.u32 r3, %ctaid.y; mov.u32 r4, %ctaid.x; mad.lo.u32 r3, r3, 4, r4; mad.wide.u32 own, r3, 4, p;"
        "mov.u32 r4, %cluster_ctarank; mov.u32 r5, %clusterid.x; mad.lo.u32 r4, r5, 10, r4; st.shared.u32 [tile], r4;"
        + MEET
        + "mapa.shared::cluster.u32 r6, r0, 3; ld.shared::cluster.u32 r2, [r6]; mad.lo.u32 r2, r2, 100, r4;"
        + "st.u32 [own], r2;"
        + MEET
    )
    ranks = np.array([0, 1, 10, 11, 2, 3, 12, 13])
    wanted = ranks + 100 * (ranks // 10 * 10 + 3)
    assert not found(body, 1, (4, 2), {"cluster.size": "2,2"}, expect=lambda args: all(args["data"][:8] == wanted))
    for size, complaint in (("3", "must be a multiple"), ("32", "over 16 blocks"), ("0", "at least 1")):
        with pytest.raises(warpsafe.InputError, match=complaint):
            found(body, 1, (4, 2), {"cluster.size": size})


@pytest.mark.parametrize(
    ("body", "name"), [(expect() + load() + wait() + READ, "asynchronous copies"), (MEET, "clusters")]
)
def test_no_proof_or_claim_is_made_of_what_they_leave_out(body, name):
    options = {"targets": VOLTA, "group_size": 2, "schedules": 2}
    (searched,) = warpsafe.check(kernel(body), groups=1, exhaustive=True, **options).results
    assert searched.verdict == "inconclusive" and name in searched.reason
    (guessed,) = warpsafe.check(kernel(body.replace(READ, "")), **options).results
    assert guessed.verdict == "pass" and not guessed.always_free_of


MAP = ", .param .align 64 .b8 map[128]"
TENSOR = {"map.data": "int[600]:iota", "map.size": "20,30", "map.box": "16,4"}


def box(corner, at=0, rank=2):
    opcode = f"cp.async.bulk.tensor.{rank}d.shared::cluster.global.{SIGNAL}"
    return f"mov.b64 d1, map; @q0 {opcode} [tile+{at}], [d1, {{{corner}}}], [bar];"


def put(corner):
    return f"mov.b64 d1, map; @q0 cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [d1, {{{corner}}}], [tile];"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (expect(32) + box("16, 28") + wait(), BYTE_COUNT),  # what lies outside counts too
        (box("1, 0"), BAD_ACCESS),
        (box("0, 0", at=16), BAD_ACCESS),
        (box("0", rank=1), BAD_ACCESS),
        (READY + put("0, -1"), BAD_ACCESS),
    ],
)
def test_tensor_copies(body, expected):
    assert found(body, args=TENSOR, parameters=MAP) == expected


def test_a_tensor_map_is_given_in_parts():
    stored = "map.data[595] == 595 and all(map.data[596:] == map.data[16:20])"
    assert not found(READY + put("16, 28"), args=TENSOR, parameters=MAP, expect=stored)
    for changed, complaint in (
        ({"map.box": "3,4"}, "no multiple of 16"),
        ({"map.box": "16"}, "its size has 2 axes"),
        ({"map.size": "21,8"}, "strides must be multiples"),
        ({"map.swizzle": "32"}, "more than its swizzle"),
        ({"map.size": "wide"}, "whole numbers"),
        ({"map.data": "7"}, "its data is a buffer"),
    ):
        with pytest.raises(warpsafe.InputError, match=complaint):
            found(box("0, 0"), args=TENSOR | changed, parameters=MAP)
    with pytest.raises(warpsafe.InputError, match="needs the tensor map `map`, which cannot be guessed"):
        warpsafe.check(kernel(box("0, 0"), parameters=MAP), targets=VOLTA)


def test_a_kernel_can_write_a_tensor_map():
    fields = {"global_address": "b64 [r0], p", "rank": "b32 [r0], 0", "box_dim": "b32 [r0], 0, 64"}
    fields |= {"global_dim": "b32 [r0], 0, 10", "elemtype": "b32 [r0], 7", "swizzle_mode": "b32 [r0], 0"}
    body = "st.shared.u32 [r1], 0;" + SYNC
    body += "".join(f"@q0 tensormap.replace.tile.{name}.shared::cta.b1024.{rest};" for name, rest in fields.items())
    body += (
        "add.u64 d1, p, 3072; tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned"
    )
    body += " [d1], [r0], 128; fence.proxy.tensormap::generic.acquire.gpu [d1], 128;" + expect()
    body += box("4", at=1024, rank=1).replace("mov.b64 d1, map;", "") + wait() + READ.replace("[r1]", "[r1+1024]")
    assert not found(body, 32, expect=lambda args: args["data"][256:264].tolist() == [4, 5, 6, 7, 8, 9, 0, 0])
    assert found(body.replace("fence.proxy.tensormap::generic.acquire.gpu [d1], 128;", ""), 32) == BAD_ACCESS


WMMA = "wmma.load.c.sync.aligned.row.m8n8k32.s32 {r2, r3}, [%s], %d; xor.b32 r2, r2, r3; st.u32 [own+1024], r2;"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (WMMA % ("p", 8), ""),
        ("st.u32 [own], t;" + WMMA % ("p", 8), "data-race/missing-barrier"),
        (WMMA % ("p", 9), BAD_ACCESS),
        (WMMA % ("p+4", 8), BAD_ACCESS),
        ("mad.wide.u32 d1, t, 32, p;" + WMMA.replace("1024", "2048") % ("d1", 8), "subgroup-misuse/bad-operand"),
        ("@q0 ret;" + WMMA % ("p", 8), PARTIAL),
    ],
)
def test_fragments(body, expected):
    assert found(body, 32) == expected


def test_a_fragment_may_reach_past_the_row_that_its_pointer_names():
    source = """#include <mma.h>
    using namespace nvcuda::wmma;
    __global__ void k(float *out, int row) {
        __shared__ __align__(32) float tile[32][24];
        fragment<accumulator, 16, 16, 16, float> c;
        fill_fragment(c, 1.f);
        store_matrix_sync(&tile[row][0], c, 24, mem_row_major);
        __syncwarp();
        out[threadIdx.x] = tile[row + 15][threadIdx.x % 16];
    }"""
    args = {"out": np.zeros(32, np.float32), "row": 8}
    assert findings(source, VOLTA, language="cuda", groups=1, group_size=32, args=args) in ("pass", "proved")


@pytest.mark.parametrize(("kind", "type"), [("e4m3", ml_dtypes.float8_e4m3fn), ("e5m2", ml_dtypes.float8_e5m2)])
def test_eight_bit_floats_round_to_even_and_saturate(kind, type):
    body = f""".reg .b16 h<3>; mad.wide.u32 d0, t, 16, p; ld.v2.u32 {{r0, r1}}, [d0];
        cvt.rn.satfinite.{kind}x2.f32 h0, r1, r0; cvt.rn.f16x2.{kind}x2 r2, h0;
        cvt.rn.satfinite.{kind}x2.f16x2 h1, r2; st.u32 [d0+8], r2; st.v2.u16 [d0+12], {{h0, h1}};"""
    halves = np.arange(0, 1 << 16, 32, np.uint16).view(np.float16).astype(np.float32).reshape(-1, 2)
    data = np.hstack([halves, np.zeros_like(halves)])
    found = run(module(body), "ptx", group_size=len(data), target=VOLTA, data=data.ravel())["data"].reshape(-1, 4)
    largest = float(ml_dtypes.finfo(type).max)
    expected = np.clip(halves, -largest, largest).astype(type).astype(np.float16)
    np.testing.assert_array_equal(found.view(np.float16)[:, 4:6], expected)
    np.testing.assert_array_equal(found.view(type)[:, 12:].astype(np.float16), np.tile(expected, 2))
