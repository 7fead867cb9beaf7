// What CUDA and HIP spell alike.

#define WS_DEVICE_FENCE 1
#define WS_SUBGROUPS 1
#define WS_DOUBLES 1
#define WS_FLOAT_ATOMICS 1
#define WS_INT64_ATOMICS 1
#define WSI_ROWS_ARE_SUBGROUPS

// ---- Spelling

#define WSI_FUNCTION static __device__ __forceinline__
#define WSI_STRUCT(name) struct name
#define WSI_UNROLL _Pragma("unroll")
#define WSI_SHARED __shared__
#define WSI_SHARED_POINTER uint *
#define WSI_POPCOUNT(bits) ((uint)__popc(bits))
#define WS_IS_HELPER false

typedef unsigned int uint;
typedef uint *ws_ptr;
typedef unsigned long long ws_u64;
typedef uint4 wsi_quad;
#define WSI_POINTER(type) type *
#define WSI_INPUT(type) const type *
#define WSI_OVER_ARRAYS template <class wsi_array>
#define WSI_WORDS(pointer) ((ws_ptr)(pointer))
#define WSI_ADDRESS(pointer) ((uint)((ws_u64)(pointer) >> 2))
#define WS_AT(pointer) (*(pointer))

WSI_FUNCTION uint ws_bits(float value) { return __float_as_uint(value); }
WSI_FUNCTION float ws_float(uint bits) { return __uint_as_float(bits); }
#define WSI_CAST(type, value) ((type)(value))

WSI_FUNCTION ws_u64 ws_make_64(uint low, uint high) { return (ws_u64)high << 32 | low; }
WSI_FUNCTION uint ws_low(ws_u64 value) { return (uint)value; }
WSI_FUNCTION uint ws_high(ws_u64 value) { return (uint)(value >> 32); }
WSI_FUNCTION ws_u64 wsi_double_bits(double value) { return (ws_u64)__double_as_longlong(value); }
WSI_FUNCTION double wsi_double(ws_u64 bits) { return __longlong_as_double((long long)bits); }

#define WSI_HAS_QUADS(words) ((ws_u64)(words) % sizeof(wsi_quad) == 0)
WSI_FUNCTION wsi_quad wsi_read_quad(ws_ptr words) { return *(const uint4 *)words; }
WSI_FUNCTION void wsi_write_quad(ws_ptr words, wsi_quad quad) { *(uint4 *)words = quad; }

// ---- Atomics

#define WSI_LOAD(word) ws_load(&(word))
#define WSI_EXCHANGE(word, value) atomicExch(&(word), value)
#define WSI_CAS(word, expected, value) atomicCAS(&(word), expected, value)
#define WSI_ADD(word, value) atomicAdd(&(word), value)
#define WSI_MIN(word, value) atomicMin(&(word), value)
#define WSI_MAX(word, value) atomicMax(&(word), value)
#define WSI_MIN_SIGNED(pointer, bits) ((uint)atomicMin((int *)(pointer), (int)(bits)))
#define WSI_MAX_SIGNED(pointer, bits) ((uint)atomicMax((int *)(pointer), (int)(bits)))
#define WSI_ADD_FLOAT atomicAdd
#define WSI_ADD_DOUBLE atomicAdd
#define WSI_LOAD_64 wsi_load_64
#define WSI_EXCHANGE_64 atomicExch
#define WSI_CAS_64 atomicCAS
#define WSI_ADD_64 atomicAdd
#define WSI_MIN_64 atomicMin
#define WSI_MAX_64 atomicMax

// ---- Blocks

struct ws_group {
    uint *scratch;
    uint lane, size;   // of this thread in the block, with the three axes flattened
    uint index, count; // of the block in the grid
};

WSI_FUNCTION ws_group wsi_this_group(uint *scratch) {
    return {scratch, (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x,
            blockDim.x * blockDim.y * blockDim.z, (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x,
            gridDim.x * gridDim.y * gridDim.z};
}

#define WS_GROUP(name) __shared__ uint name##_scratch[32]; ws_group name = wsi_this_group(name##_scratch)
#define WSI_SCRATCH(group, index) (group).scratch[index]
WSI_FUNCTION void wsi_group_fence() { __threadfence_block(); }
WSI_FUNCTION void wsi_sync_scratch() { __syncthreads(); }
WSI_FUNCTION void ws_group_barrier() { __syncthreads(); }
