// What lets the other kernels in this folder be HLSL.
#define WS_BINDING u0
#include "warpsafe/hlsl.h"

#define WORDS 0u
#define AS(type, pointer) (pointer)
#ifdef WS_FRAGMENT
#define KERNEL [shader("pixel")] void main(float4 gl_FragCoord : SV_Position, uint gl_PrimitiveID : SV_PrimitiveID)
#else
#define KERNEL [numthreads(GROUP_SIZE, 1, 1)] void main(uint3 group_id : SV_GroupID, uint lane_id : SV_GroupIndex)
#define WS_GROUP(name) WS_GROUP_OF(name, lane_id, GROUP_SIZE, group_id.x, GROUPS)
#define ID (group_id.x * GROUP_SIZE + lane_id)
#define LANES (GROUPS * GROUP_SIZE)
groupshared uint cells[4];
#define SHARED_CELLS
#endif
