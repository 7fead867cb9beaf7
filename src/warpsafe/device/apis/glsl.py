"""The kernel of the APIs that take GLSL. Each puts its version, and its ANY, before this."""

KERNEL = """$defines
layout(local_size_x = LOCAL_SIZE) in;
layout(std430, binding = 0) coherent buffer Coherent { uint memory[]; };
layout(std430, binding = 1) buffer Plain { uint plain_memory[]; };
shared uint CELL;
#define LANE gl_LocalInvocationID.x
#define GROUP gl_WorkGroupID.x
#define GROUPS gl_NumWorkGroups.x
#define ADD(word, value) atomicAdd(memory[AT(word)], value)
#define MAX(word, value) atomicMax(memory[AT(word)], value)
#define SWAP(word, value) atomicExchange(memory[AT(word)], value)
#define CAS(word, from, to) atomicCompSwap(memory[AT(word)], from, to)
#define PLAIN(word) plain_memory[AT(word)]
#define VOLATILE(word) memory[AT(word)]
#define FENCE() memoryBarrierBuffer()
#define BARRIER() barrier()
void main() {
$body
}
"""
