// Calls one of the other kernels in this folder, each a twin of one in the folder above.
@compute @workgroup_size(GROUP_SIZE)
fn main(
    @builtin(local_invocation_index) lane: u32,
    @builtin(workgroup_id) place: vec3u,
    @builtin(num_workgroups) groups: vec3u,
) {
    run(ws_group_of(lane, GROUP_SIZE, place.x, groups.x), place.x * GROUP_SIZE + lane);
}
