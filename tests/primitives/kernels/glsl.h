// What lets the other kernels in this folder be GLSL.
#define WS_BINDING 0
#include "warpsafe/glsl.h"

#define KERNEL void main()
#define WORDS 0u
#define AS(type, pointer) (pointer)
#ifndef WS_FRAGMENT
layout(local_size_x = GROUP_SIZE) in;
#define ID gl_GlobalInvocationID.x
#define LANES (gl_NumWorkGroups.x * gl_WorkGroupSize.x)
shared uint cells[4];
#define SHARED_CELLS
#endif
