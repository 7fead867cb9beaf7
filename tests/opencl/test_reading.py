"""Files, dialects, parameters, positions and refusals: all that needs no execution."""

import codecs
from pathlib import Path

import pytest

from warpsafe.errors import InputError
from warpsafe.frontends import read_kernels
from warpsafe.frontends.source import Source
from warpsafe.ir import Member, Op, Order, Position, Scope, Space, Sync
from warpsafe.ir.printer import format_function
from warpsafe.passes import prepare

SPIN = """kernel void spin(global int *lock) {
    // décor
    while (atomic_cmpxchg(lock, 0, 1)) {}
}
"""


def read(text, name="k.cl", **options):
    return read_kernels(Source(name, text.encode() if isinstance(text, str) else text, **options))


def instructions(text, *ops, **options):
    (kernel,) = read(text, **options)
    return [instruction for instruction in prepare(kernel).instructions() if instruction.op in ops]


def refusal(text, **options):
    with pytest.raises(InputError) as error:
        read(text, **options)
    return str(error.value)


@pytest.mark.parametrize(
    "content",
    [
        codecs.BOM_UTF8 + SPIN.encode(),
        SPIN.replace("\n", "\r\n").encode(),
        SPIN.encode("latin-1"),
        SPIN.replace("void spin", "void\xa0spin").encode(),
        SPIN.rstrip().encode(),
    ],
    ids=["bom", "crlf", "latin-1", "no-break space", "no last newline"],
)
def test_a_file_reads_the_same_however_it_was_saved(content):
    (clean,), (saved,) = read(SPIN), read(content, name="my kernels/é.cl")
    assert format_function(prepare(saved)) == format_function(prepare(clean))
    assert [block.loop for block in saved.function.blocks if block.loop] == [Position("my kernels/é.cl", 3, 5)]


def test_columns_count_characters():
    text = "kernel void k(global int *größe) { /* ü */ atomic_inc(größe); }"
    (update,) = instructions(text, Op.UPDATE)
    assert update.position.column == text.index("atomic_inc") + 1


def test_includes_come_from_the_files_folder_and_then_the_given_ones(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path, text in {
        "near.h": "#error the working folder is not searched",
        "my src/near.h": "\nvoid near(global int *p) { atomic_inc(p); }",
        "lib/near.h": "#error shadowed",
        "lib/far é.h": "inline void far(global int *p) { atomic_add(p, STEP); }",
    }.items():
        Path(path).parent.mkdir(exist_ok=True)
        Path(path).write_text(text, encoding="utf-8")
    text = '#include "near.h"\n#include <far é.h>\nkernel void k(global int *p) { near(p); far(p); }'
    near, far = instructions(text, Op.UPDATE, name="my src/k.cl", include_dirs=(Path("lib"),), defines=("STEP=2 + 3",))
    assert (str(near.position), str(near.position.caller)) == (f"{Path('my src/near.h')}:2", "my src/k.cl:3")
    assert (str(far.position), far.args[1].bits) == (f"{Path('lib/far é.h')}:1", 5)
    assert f"{Path('lib/near.h')}:1:2: error: shadowed" in refusal('#include "near.h"', name="lib/k.cl")


@pytest.mark.parametrize(
    "text",
    [
        "kernel void k(global int *pipe, int generic) { *pipe = generic; }",
        "typedef int atomic_int; enum memory_order { memory_order_relaxed };\n"
        "int atomic_load(volatile global atomic_int *p) { return atomic_or(p, 0); }\n"
        "kernel void k(global int *p) { p[1] = atomic_load(p); }",
        "void put(int *p) { *p = 1; } kernel void k(global int *p) { put(p); }",
        "global int total = 3; kernel void k(global int *p) { static global int own; *p = total + own; }",
        "#if __OPENCL_C_VERSION__ != 200\n#error\n#endif\nkernel void k(global int *p) { *p = 1; }",
        "#if __OPENCL_VERSION__ >= CL_VERSION_2_0 && defined(__opencl_c_subgroups) && defined(cl_khr_fp64)\n"
        "kernel void k(global int *p) { *p = 1; }\n#endif",
        "kernel void k(global int *pipe) { *pipe = sub_group_reduce_add(1); }",
        "kernel void k(global float *p) { global int *q = p; *q = 1; }",
        "void assert(int x) {} kernel void k(global int *p) { assert(0); *p = 1; }",
        "#define assert(x)\nkernel void k(global int *p) { assert(0); *p = 1; }",
        "float dot(float x) { return x; } kernel void k(global float *p) { *p = dot(1); }",
    ],
)
def test_every_version_of_the_language_is_read_with_no_flag(text):
    assert [instruction.op for instruction in instructions(text, Op.STORE, Op.ASSERT)] == [Op.STORE]


def test_parameters_become_variables():
    (kernel,) = read("""
        typedef ushort4 pixel;
        typedef struct { float weight; char tag; } Item;
        kernel __attribute__((reqd_work_group_size(8, 4, 1)))
        void k(global const pixel *restrict a, constant Item *b, local atomic_uint *c, Item d, long3 e, half f,
               global void *g, global struct Hidden *h, write_only image2d_t i) { write_imageui(i, (int2)0, 1); }
    """)
    assert kernel.group_size == (8, 4, 1)
    assert [(variable.space, variable.size, *variable.members) for variable in kernel.arguments] == [
        (Space.GLOBAL, None, Member("a", "uint16", stride=8)),
        (Space.CONSTANT, None, Member("b", "float32", stride=8)),
        (Space.SHARED, None, Member("c", "uint32", stride=4)),
        (Space.CONSTANT, 8, Member("d", "float32", size=8)),
        (Space.CONSTANT, 32, Member("e", "int64", size=32)),
        (Space.CONSTANT, 2, Member("f", "float16", size=2)),
        (Space.GLOBAL, None, Member("g", "uint8", stride=1)),
        (Space.GLOBAL, None, Member("h", "uint8", stride=1)),
        (Space.IMAGE, None, Member("i", "uint32", stride=16)),
        (Space.CONSTANT, 12, Member("i.size", "uint32", size=12, stride=4)),
    ]


def test_parameters_keep_names_that_later_versions_reserve():
    (kernel,) = read("kernel void k(global int *pipe, int generic) {}")
    assert [variable.name for variable in kernel.arguments] == ["pipe", "generic"]


def test_local_arrays_keep_their_names():
    (store,) = instructions("kernel void k() { local float2 tile[4][8]; tile[1][2].y = 0; }", Op.STORE)
    address = store.args[0]
    assert (address.variable.space, address.variable.describe(address.offset)) == (Space.SHARED, "tile[10]")


def test_orders_scopes_and_flags_may_be_a_helpers_parameters():
    update, fence, barrier = instructions(
        """
        void sync(global atomic_int *p, memory_order order, memory_scope scope, cl_mem_fence_flags flags) {
            atomic_fetch_add_explicit(p, 1, order, scope);
            atomic_work_item_fence(flags, order, scope);
            barrier(flags);
        }
        kernel void k(global atomic_int *p) {
            sync(p, memory_order_release, memory_scope_sub_group, CLK_LOCAL_MEM_FENCE);
        }
        """,
        *(Op.UPDATE, Op.FENCE, Op.BARRIER),
    )
    assert (update.detail.order, update.detail.scope) == (Order.RELEASE, Scope.SUBGROUP)
    assert fence.detail == Sync(Space.SHARED, Scope.SUBGROUP, Order.RELEASE)
    assert barrier.detail == Sync(Space.SHARED, Scope.WORKGROUP)


def test_legacy_atomics_are_relaxed_and_c11_ones_sequentially_consistent():
    text = "kernel void k(global int *p) { atom_inc(p); atomic_fetch_add((global atomic_int *)p, 1); }"
    assert [
        (update.detail.order, update.detail.scope, update.detail.spaces) for update in instructions(text, Op.UPDATE)
    ] == [
        (Order.RELAXED, Scope.DEVICE, Space.NOWHERE),
        (Order.SEQ_CST, Scope.DEVICE, Space.GLOBAL | Space.SHARED),
    ]


def test_loads_stores_fences_and_failures_stay_sequentially_consistent():
    text = """kernel void k(global atomic_int *p) {
        int seen = atomic_load(p);
        atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device);
        atomic_store(p + 1, atomic_compare_exchange_strong(p, &seen, 1));
    }"""
    load, store, swap, fence = (instructions(text, op)[-1].detail for op in (Op.LOAD, Op.STORE, Op.CAS, Op.FENCE))
    assert load.order == swap.failure_order == Order.ACQUIRE | Order.SEQUENTIAL
    assert store.order == Order.RELEASE | Order.SEQUENTIAL
    assert swap.order == fence.order == Order.SEQ_CST


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("\nkernel void k(read_only pipe int p) { int x; read_pipe(p, &x); }", "a pipe"),
        ("kernel void k() {\nenqueue_kernel(get_default_queue(), 0, ndrange_1D(1), ^{}); }", "device enqueue"),
        ('kernel void k() {\n__asm__ volatile("s_nop 0"); }', "inline assembly"),
        (
            "#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable\n"
            "void f() {} kernel void k() { void (*p)() = 0; p(); }",
            "function pointer",
        ),
        ("int elsewhere(int); kernel void k() {\nelsewhere(1); }", "`elsewhere` has no body"),
        ("int sin(int); kernel void k() {\nsin(1); }", "`sin` has no body"),
        ("extern constant int n; kernel void k(global int *p) {\n*p = n; }", "`n` is declared"),
        ("kernel void k(global long *p) {\n*p = (_BitInt(128))p[1] * p[2] >> 64; }", "128-bit integer"),
        ("int x; global int *global p = &x; kernel void k() {\n*p = 1; }", "starts with an address"),
        ("kernel void k(read_only image2d_depth_t i) {\nread_imagef(i, (int2)0); }", "depth"),
    ],
)
def test_what_is_not_modelled_is_refused_by_name_and_line(text, cause):
    message = refusal(text)
    assert message.startswith("k.cl:2: ")
    assert cause in message


def test_only_what_the_chosen_kernel_reaches_is_refused():
    text = """
        void unused() { __asm__("nop"); }
        kernel void piped(read_only pipe int p) {}
        kernel void plain() { return; never: unused(); }
    """
    assert [kernel.name for kernel in read(text, kernel="plain")] == ["plain"]
    assert "`piped` needs it" in refusal(text)


def test_a_missing_kernel_is_named():
    assert "k.cl has no kernel" in refusal("int helper(int x) { return x; }")
    assert "k.cl has no kernel" in refusal("")
    assert "no kernel named 'c'; its kernels are a, b" in refusal("kernel void a() {} kernel void b() {}", kernel="c")


def test_compile_errors_name_the_users_file_and_line():
    message = refusal("kernel void k(global atomic_int *p) {\n  atomic_load(p) + missing;\n}", name="dir/a b.cl")
    assert "dir/a b.cl:2:20: error: use of undeclared identifier 'missing'" in message
    assert message.count("error:") == 1


def test_an_error_in_old_code_is_not_blamed_on_its_age():
    message = refusal("kernel void k(global int *pipe) {\n  *pipe = missing;\n}")
    assert "'missing'" in message
    assert message.count("error:") == 1


def test_a_no_break_space_that_breaks_the_compile_is_named():
    assert "no-break space" in refusal("kernel\xa0void k() {}".encode("latin-1"))


def test_deep_nesting_is_read_or_refused_cleanly():
    def nested(depth):
        types = "".join(f"struct S{n + 1} {{ struct S{n} inner; }};" for n in range(depth))
        return f"struct S0 {{ int x; }}; {types} kernel void k(global struct S{depth} *p) {{ p[0] = p[1]; }}"

    assert len(instructions(nested(100), Op.STORE)) == 1
    assert "nest too deeply" in refusal(nested(1000))
    assert "nesting" in refusal(f"kernel void k(int x) {{ {'(' * 5000}x{')' * 5000}; }}")


def test_a_kernel_may_call_another():
    text = """
        kernel void inner(global int *out, int4 v) { out[0] = v.y; }
        kernel void outer(global int *out) { inner(out + 1, (int4)(1, 2, 3, 4)); }"""
    (store,) = instructions(text, Op.STORE, kernel="outer")
    assert (store.args[0].offset, store.args[1].bits) == (4, 2)
