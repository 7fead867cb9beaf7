"""Groups of 8 by 4 over 19 by 6 work-items. The kernels hold what they are told to the specification."""

import numpy as np
import pyopencl as cl

SOURCE = """
int side(int axis) {
    size_t whole = get_enqueued_local_size(axis);
    return min(whole, get_global_size(axis) - get_group_id(axis) * whole);
}

int mirrored(local int *tile) {
    int me = get_local_linear_id(), all = side(0) * side(1);
    assert(get_local_size(0) == side(0) && get_local_size(1) == side(1) && get_enqueued_local_size(0) == 8);
    assert(get_global_size(0) == 19 && get_num_groups(0) == 3 && me == get_local_id(1) * side(0) + get_local_id(0));
    assert(get_global_linear_id() == get_global_id(1) * 19 + get_global_id(0) - 5);
    tile[me] = me;
    barrier(CLK_LOCAL_MEM_FENCE);
    return work_group_reduce_add(tile[all - 1 - me] + me == all - 1);
}

kernel void plain(global int *out) {
    local int tile[32];
    out[get_global_linear_id()] = mirrored(tile);
}

kernel void in_subgroups(global int *out) {
    local int tile[32];
    assert(sub_group_reduce_add(1) == get_sub_group_size());
    assert(get_num_sub_groups() == (side(0) * side(1) - 1) / get_max_sub_group_size() + 1);
    out[get_global_linear_id()] = mirrored(tile);
}

kernel void takes_them_for_whole(global int *out) {
    local int tile[8];
    if (get_local_id(1) == 0) tile[get_local_id(0)] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_linear_id()] = tile[7];
}

kernel void skips(global int *out) {
    if (get_global_id(0) == 23) return;
    barrier(CLK_LOCAL_MEM_FENCE);
}
"""
context = cl.create_some_context(interactive=False)
queue, out = cl.CommandQueue(context), np.zeros((6, 19), np.int32)
buffer = cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=out)
for kernel in cl.Program(context, SOURCE).build("-cl-std=CL2.0").all_kernels():
    kernel(queue, (19, 6), (8, 4), buffer, global_offset=(5, 0)).wait()
    if kernel.function_name in ("plain", "in_subgroups"):
        print(out[::5, ::18].ravel(), out.sum())
