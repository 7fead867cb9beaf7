"""Each way to give an argument or a size. Every kernel asserts, by a write out of bounds, what it should get."""

import numpy as np
import pyopencl as cl
import pyopencl.array

SOURCE = """
#define REQUIRE(condition) if (!(condition)) out[1 << 20] = 0
typedef struct { float scale; int shift; } Options;

kernel void values(global int *out, constant int *in, Options options, short n, float2 pair, local int *tile) {
    int me = get_local_id(0);
    tile[me] = in[me];
    barrier(CLK_LOCAL_MEM_FENCE);
    REQUIRE(tile[7 - me] == 7 - me && options.scale == 0.5f && options.shift == 3 && n == -2 && pair.y == 2 && N == 5);
    out[get_global_id(0)] = tile[7 - me] + options.shift;
}

kernel void shifted(global int *out, global int *nothing) {
    REQUIRE(get_global_id(0) >= 4 && get_global_offset(0) == 4 && !nothing && out[0] == 10);
    out[get_global_id(0)] += 1;
}

kernel void in_place(global int *out, global const int *in, float step) {
    out[get_global_id(0)] = step;
    REQUIRE(in[get_global_id(0)] == 2);
}
"""

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
program = cl.Program(context, SOURCE).build("-D N=5")
out = cl.array.zeros(queue, 16, np.int32)
hidden = cl.mem_flags.COPY_HOST_PTR | cl.mem_flags.HOST_NO_ACCESS
numbers = cl.Buffer(context, hidden, hostbuf=np.arange(8, dtype=np.int32))
options = np.array((0.5, 3), [("scale", "f4"), ("shift", "i4")])

values = program.values
for groups in (1, 2, 2, 1):
    rest = (options, np.int16(-2), cl.cltypes.make_float2(1, 2), cl.LocalMemory(32))
    values(queue, (groups,), (8,), out.data, numbers, *rest, g_times_l=True)
print(out.get())

shifted = program.shifted
shifted.set_arg(0, out.data)
shifted = shifted.clone()
shifted.set_arg(1, None)
cl.enqueue_nd_range_kernel(queue, shifted, (12,), None, global_work_offset=(4,))
print(out.get())

in_place = program.in_place
in_place.set_scalar_arg_dtypes([None, None, np.float32])
shared = cl.SVM(cl.fsvm_empty(context, 16, np.int32))
shared.mem[:] = 0
in_place(queue, (16,), (4,), shared, shared, 2).wait()
print(shared.mem, cl.array.sum(out * 2).get())
