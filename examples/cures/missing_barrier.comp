// barrier() does, and it orders shared memory too.
// warpsafe: groups=2
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { float values[]; };
shared float tile[64];

void main() {
    uint i = gl_LocalInvocationIndex;
    tile[i] = values[gl_GlobalInvocationID.x];
    barrier();
    values[gl_GlobalInvocationID.x] = tile[63u - i];
}
