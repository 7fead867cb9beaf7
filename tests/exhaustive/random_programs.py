"""Small programs of atomics, fences, barriers and plain accesses, written out in a language of each memory model."""

from typing import NamedTuple

from hypothesis import strategies as st

WORDS = 3
ORDERS = {
    "load": ["relaxed", "relaxed", "relaxed", "acquire", "seq_cst"],
    "store": ["relaxed", "relaxed", "relaxed", "release", "seq_cst"],
    "exchange": ["relaxed", "relaxed", "acquire", "release", "acq_rel"],
    "add": ["relaxed", "relaxed", "acquire", "release", "acq_rel"],
    "swap": ["relaxed"],
    "fence": ["acq_rel", "acq_rel", "seq_cst"],
    "read": ["relaxed"],
    "write": ["relaxed"],
}


class Statement(NamedTuple):
    kind: str
    word: int
    order: str
    value: str = "1"
    is_used: bool = True  # its result goes into `r`
    is_guarded: bool = False  # it runs only if `r` is not 0
    is_narrow: bool = False  # a fence for the workgroup alone


class Program(NamedTuple):
    roles: list[list[Statement]]
    group_size: int
    splits: list[int]  # for each role, how many of its statements come before a barrier; empty if there is none

    @property
    def groups(self):
        return -(-len(self.roles) // self.group_size)


@st.composite
def statements(draw, kinds, word):
    kind = draw(st.sampled_from(kinds))
    order, value = draw(st.sampled_from(ORDERS[kind])), draw(st.sampled_from(["1", "2", "0", "r + 1"]))
    is_used, is_guarded, is_narrow = (draw(st.integers(0, 3)) == 3 for _ in range(3))
    return Statement(kind, word, order, value, not is_used, is_guarded, is_narrow)


@st.composite
def programs(draw):
    """Each lane accesses its own word and then the next lane's. Only such a cycle can show a weak outcome."""
    lanes, roles = draw(st.integers(2, WORDS)), []
    atomics, others = ["load", "store", "load", "store", "exchange", "add", "swap"], ["fence", "read", "write"]
    for lane in range(lanes):
        role = [draw(statements(atomics, lane))._replace(is_guarded=False)]
        role.append(draw(statements(atomics, (lane + 1) % lanes)))
        for _ in range(draw(st.integers(0, 2 if lanes == 2 else 1))):
            extra = draw(statements(["fence", "fence", *others, *atomics[2:]], draw(st.integers(0, lanes - 1))))
            role.insert(draw(st.sampled_from([1, 0, len(role)])), extra)
        roles.append(role)
    if draw(st.booleans()):  # the first lane hands plain data on to the last
        roles[0].insert(0, Statement("write", 0, "relaxed"))
        roles[-1].append(Statement(draw(st.sampled_from(["read", "write"])), 0, "relaxed", is_guarded=True))
        for role in roles if draw(st.booleans()) else ():
            role.insert(1, draw(statements(["fence"], 0))._replace(is_guarded=False))
    if draw(st.integers(0, 2)) == 2:
        return Program(roles, draw(st.sampled_from([2, lanes])), [draw(st.integers(0, len(role))) for role in roles])
    return Program(roles, draw(st.sampled_from([1, 1, 1, lanes])), [])


def _opencl(each):
    at, order = f"(global atomic_uint *)w + {each.word}", f"memory_order_{each.order}"
    scope = "memory_scope_work_group" if each.is_narrow else "memory_scope_device"
    return {
        "load": f"v = atomic_load_explicit({at}, {order});",
        "store": f"atomic_store_explicit({at}, {each.value}, {order});",
        "exchange": f"v = atomic_exchange_explicit({at}, {each.value}, {order});",
        "add": f"v = atomic_fetch_add_explicit({at}, {each.value}, {order});",
        "swap": f"v = atomic_cmpxchg(w + {each.word}, 1, {each.value});",
        "fence": f"atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, {order}, {scope});",
    }[each.kind]


def _cuda(each):
    text = {
        "load": f"ld.{each.order}.gpu.u32 %0, [%1];",
        "store": f"st.{each.order}.gpu.u32 [%1], %2;",
        "exchange": f"atom.{each.order}.gpu.exch.b32 %0, [%1], %2;",
        "add": f"atom.{each.order}.gpu.add.u32 %0, [%1], %2;",
        "swap": "atom.relaxed.gpu.cas.b32 %0, [%1], 1, %2;",
        "fence": f"fence.{each.order.replace('seq_cst', 'sc')}.{'cta' if each.is_narrow else 'gpu'};",
    }[each.kind]
    return f'asm volatile("{text}" : "+r"(v) : "l"(w + {each.word}), "r"((unsigned)({each.value})) : "memory");'


def _glsl(each):
    acquire, release = "gl_SemanticsMakeVisible", "gl_SemanticsMakeAvailable"
    flags = {
        "relaxed": "0",
        "acquire": f"gl_SemanticsAcquire | {acquire}",
        "release": f"gl_SemanticsRelease | {release}",
    }
    semantics = flags.get(each.order, f"gl_SemanticsAcquireRelease | {acquire} | {release}")
    order = f"{'0' if each.order == 'relaxed' else 'gl_StorageSemanticsBuffer'}, {semantics}"
    operands = f"w[{each.word}], uint({each.value}), gl_ScopeDevice, {order}"
    return {
        "load": f"v = atomicLoad(w[{each.word}], gl_ScopeDevice, {order});",
        "store": f"atomicStore({operands});",
        "exchange": f"v = atomicExchange({operands});",
        "add": f"v = atomicAdd({operands});",
        "swap": f"v = atomicCompSwap(w[{each.word}], 1u, uint({each.value}), gl_ScopeDevice, 0, 0, 0, 0);",
        "fence": f"memoryBarrier({'gl_ScopeWorkgroup' if each.is_narrow else 'gl_ScopeDevice'}, {order});",
    }[each.kind]


FRAMES = {
    "opencl": """kernel void k(global uint *w, global uint *data, global uint *seen) {
        uint me = get_global_id(0), BODY }""",
    "cuda": """__global__ void k(unsigned *w, unsigned *data, unsigned *seen) {
        unsigned me = blockIdx.x * blockDim.x + threadIdx.x, BODY }""",
    "glsl": """#version 450
        #pragma use_vulkan_memory_model
        #extension GL_KHR_memory_scope_semantics : require
        layout(local_size_x = SIZE) in;
        buffer W { uint w[]; }; nonprivate buffer D { uint data[]; }; buffer S { uint seen[]; };
        void main() { uint me = gl_GlobalInvocationID.x, BODY }""",
}
BARRIERS = {
    "opencl": "barrier(CLK_GLOBAL_MEM_FENCE);",
    "cuda": "__syncthreads();",
    "glsl": """controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer,
        gl_SemanticsAcquireRelease | gl_SemanticsMakeAvailable | gl_SemanticsMakeVisible);""",
}
ATOMICS = {"opencl": _opencl, "cuda": _cuda, "glsl": _glsl}


def source_of(program, language):
    def line(each):
        if language != "opencl" and each.order == "seq_cst":  # the others have it only for fences
            each = each._replace(order={"load": "acquire", "store": "release"}.get(each.kind, "seq_cst"))
        plain = {"read": "v = data[0];", "write": f"data[0] = {each.value} + 5 * me;"}
        text = plain.get(each.kind) or ATOMICS[language](each)
        if each.kind in ("load", "read") or (each.is_used and each.kind in ("exchange", "add", "swap")):
            text += " r = 4 * r + v;"
        return f"if (r != 0) {{ {text} }}" if each.is_guarded else text

    def phase(roles):
        return " else ".join(
            f"if (me == {lane}) {{\n" + "\n".join(map(line, role)) + "\n}" for lane, role in enumerate(roles)
        )

    body = phase(program.roles)
    if parts := list(zip(program.roles, program.splits, strict=False)):
        before, after = phase(role[:split] for role, split in parts), phase(role[split:] for role, split in parts)
        body = f"{before}\n{BARRIERS[language]}\n{after}"
    text = FRAMES[language].replace("BODY", f"r = 0, v = 0;\n{body}\nseen[me] = r;")
    return text.replace("SIZE", str(program.group_size))
