// wgpu's ray queries. A shader cannot write an acceleration structure, so a query is only a source of input.
// The structure is a buffer of answers, and a ray takes the one that its origin and direction hash to.

const RAY_FLAG_NONE = 0x0u;
const RAY_FLAG_FORCE_OPAQUE = 0x1u;
const RAY_FLAG_FORCE_NO_OPAQUE = 0x2u;
const RAY_FLAG_TERMINATE_ON_FIRST_HIT = 0x4u;
const RAY_FLAG_SKIP_CLOSEST_HIT_SHADER = 0x8u;
const RAY_FLAG_CULL_BACK_FACING = 0x10u;
const RAY_FLAG_CULL_FRONT_FACING = 0x20u;
const RAY_FLAG_CULL_OPAQUE = 0x40u;
const RAY_FLAG_CULL_NO_OPAQUE = 0x80u;
const RAY_FLAG_SKIP_TRIANGLES = 0x100u;
const RAY_FLAG_SKIP_AABBS = 0x200u;

const RAY_QUERY_INTERSECTION_NONE = 0u;
const RAY_QUERY_INTERSECTION_TRIANGLE = 1u;
const RAY_QUERY_INTERSECTION_GENERATED = 2u;
const RAY_QUERY_INTERSECTION_AABB = 3u;

struct RayDesc {
    flags: u32,
    cull_mask: u32,
    tmin: f32,
    tmax: f32,
    origin: vec3f,
    dir: vec3f,
}

struct RayIntersection {
    kind: u32,
    t: f32,
    instance_custom_data: u32,
    instance_index: u32,
    sbt_record_offset: u32,
    geometry_index: u32,
    primitive_index: u32,
    barycentrics: vec2f,
    front_face: bool,
    object_to_world: mat4x3f,
    world_to_object: mat4x3f,
}

alias acceleration_structure = ptr<storage, array<RayIntersection>>;

struct ray_query {
    committed: RayIntersection,
}

fn rayQueryInitialize(query: ptr<function, ray_query>, answers: acceleration_structure, ray: RayDesc) {
    let mixed = bitcast<vec3u>(ray.origin) * 0x9e3779b9u + bitcast<vec3u>(ray.dir);
    let hash = dot(mixed ^ (mixed >> vec3(15)), vec3u(0x85ebca6b, 0xc2b2ae35, 0x27d4eb2f)) >> 8;
    query.committed = answers[hash % arrayLength(answers)];
    query.committed.kind = min(query.committed.kind, RAY_QUERY_INTERSECTION_TRIANGLE);
    query.committed.t = clamp(query.committed.t, ray.tmin, ray.tmax);
}

// All geometry is opaque, so there is never a candidate to look at.
fn rayQueryProceed(query: ptr<function, ray_query>) -> bool {
    return false;
}

fn rayQueryTerminate(query: ptr<function, ray_query>) {}

fn rayQueryGetCommittedIntersection(query: ptr<function, ray_query>) -> RayIntersection {
    return query.committed;
}
