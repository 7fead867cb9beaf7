// A plain load may be answered from the cache for ever.
// warpsafe: groups=2 target=intel
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer State { uint ready; };

void main() {
    if (gl_WorkGroupID.x == 0u)
        atomicExchange(ready, 1u);
    else
        while (ready == 0u) {}  // <- stale-read
}
