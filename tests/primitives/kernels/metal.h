// What lets the other kernels in this folder be Metal.
#include "warpsafe/metal.h"

#define KERNEL \
    kernel void run(device uint *ws_memory, uint lane_id [[thread_index_in_threadgroup]], \
                    uint group_size [[threads_per_threadgroup]], uint group_id [[threadgroup_position_in_grid]], \
                    uint groups [[threadgroups_per_grid]])
#define WS_GROUP(name) WS_GROUP_OF(name, lane_id, group_size, group_id, groups)
#define WORDS ws_memory
#define AS(type, pointer) ((device type *)(pointer))
#define ID (group_id * group_size + lane_id)
#define LANES (groups * group_size)
#define SHARED_CELLS threadgroup uint cells[4]
