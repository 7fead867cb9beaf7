// warpsafe: groups=2 expect="count == 4"
#version 450
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_vote : require
layout(local_size_x = 2) in;
layout(binding = 0) coherent buffer State { uint next; uint serving; uint count; };

void main() {
    uint mine = atomicAdd(next, 1u);
    bool done = false;
    do {
        if (atomicLoad(serving, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsAcquire) == mine && !done) {
            count += 1u;
            atomicStore(serving, mine + 1u, gl_ScopeDevice, gl_StorageSemanticsBuffer, gl_SemanticsRelease);
            done = true;
        }
    } while (!subgroupAll(done));
}
