// Prints what textures and surfaces give in many settings. textures.txt is what it printed on an H200.
#include <string.h>

#include "check.h"

constexpr int COUNT = 12;
enum Shape { FETCH, LINE, PLANE, VOLUME, LINES, PLANES, CUBE, CUBES, GATHER };
struct Lookups { cudaTextureObject_t texture; Shape shape; float scale; };

template <class T> __global__ void look(const Lookups *given, T *out) {
    const cudaTextureObject_t texture = given->texture;
    const int i = threadIdx.x;
    const float x = (i * 0.6875f - 1.75f) * given->scale, y = (3.625f - i * 0.4375f) * given->scale, z = (i % 5 * 0.75f - 0.375f) * given->scale;
    switch (given->shape) {
    case FETCH: out[i] = tex1Dfetch<T>(texture, 5 * i - 2); break;
    case LINE: out[i] = tex1D<T>(texture, x); break;
    case PLANE: out[i] = tex2D<T>(texture, x, y); break;
    case VOLUME: out[i] = tex3D<T>(texture, x, y, z); break;
    case LINES: tex1DLayered(out + i, texture, x, i % 3); break;
    case PLANES: out[i] = tex2DLayeredLod<T>(texture, x, y, i % 3, 0); break;
    case CUBE: out[i] = texCubemap<T>(texture, i % 2 ? x : -x, i % 3 ? y : -y, 2.25f - 3 * z); break;
    case CUBES: out[i] = texCubemapLayered<T>(texture, x, y, z, i % 2); break;
    case GATHER: out[i] = tex2Dgather<T>(texture, x, y, 1); break;
    }
}

__global__ void paint(cudaSurfaceObject_t surface, int *out) {
    const int i = threadIdx.x;
    out[i] = surf2DLayeredread<int>(surface, 4 * (i - 2), i / 2 - 1, 0, cudaBoundaryModeClamp);
    out[i + COUNT] = surf2DLayeredread<short>(surface, 2 * (i - 2), 1, 0, cudaBoundaryModeZero);
    surf2DLayeredwrite(make_uchar4(i, 1, 2, 3), surface, 4 * (i % 6), i / 6, 1, cudaBoundaryModeZero);
}

static unsigned char bytes[4096];
static float reals[1024];
static void *results;
static Lookups *lookups;

static cudaResourceDesc array(cudaChannelFormatDesc format, size_t width, size_t height, size_t depth, int flags = 0) {
    cudaResourceDesc resource = {cudaResourceTypeArray};
    OK(cudaMalloc3DArray(&resource.res.array.array, &format, make_cudaExtent(width, height, depth), flags));
    cudaMemcpy3DParms copy = {};
    const size_t pitch = width * (format.x + format.y + format.z + format.w) / 8, rows = height ? height : 1;
    const bool is_real = format.f == cudaChannelFormatKindFloat && format.x == 32;
    copy.srcPtr = make_cudaPitchedPtr(is_real ? (void *)reals : bytes, pitch, width, rows);
    copy.dstArray = resource.res.array.array, copy.kind = cudaMemcpyHostToDevice;
    copy.extent = make_cudaExtent(width, rows, depth ? depth : 1);
    OK(cudaMemcpy3D(&copy));
    return resource;
}

static cudaTextureDesc sampler(cudaTextureAddressMode mode, bool is_linear, bool is_normalized, bool reads_fractions = false) {
    cudaTextureDesc description = {{mode, mode, mode}, (cudaTextureFilterMode)is_linear, (cudaTextureReadMode)reads_fractions};
    description.normalizedCoords = is_normalized;
    for (int i = 0; i < 4; i++) description.borderColor[i] = reads_fractions ? 0 : 16 * (i + 1);
    return description;
}

// The first channel of each lookup, and all four of the last but six.
template <class T> static void show(const char *title, Shape shape, cudaResourceDesc resource, cudaTextureDesc description) {
    Lookups given = {0, shape, description.normalizedCoords && shape != CUBE && shape != CUBES ? 0.25f : 1};
    T out[COUNT];
    OK(cudaCreateTextureObject(&given.texture, &resource, &description, nullptr));
    OK(cudaMemcpy(lookups, &given, sizeof given, cudaMemcpyHostToDevice));
    look<<<1, COUNT>>>(lookups, (T *)results);
    OK(cudaMemcpy(out, results, sizeof out, cudaMemcpyDeviceToHost));
    OK(cudaDestroyTextureObject(given.texture));
    printf("%s:", title);
    for (const T &each : out) printf(" %.10g", (double)each.x);
    printf(" | %.10g %.10g %.10g\n", (double)out[5].y, (double)out[5].z, (double)out[5].w);
}

int main() {
    for (int i = 0; i < 4096; i++) bytes[i] = i * 37 % 251 & (i % 2 ? 0xbb : 0xff);
    for (int i = 0; i < 1024; i++) reals[i] = i * i % 61;
    OK(cudaMalloc(&results, 1024));
    OK(cudaMalloc(&lookups, sizeof *lookups));
    const cudaChannelFormatDesc real = cudaCreateChannelDesc<float>(), pair = cudaCreateChannelDesc<float2>();
    const cudaResourceDesc plane = array(cudaCreateChannelDesc<float4>(), 4, 3, 0, cudaArrayTextureGather);
    const cudaTextureDesc nearest = sampler(cudaAddressModeClamp, false, false), linear = sampler(cudaAddressModeClamp, true, false);
    const char *modes[] = {"wrap", "clamp", "mirror", "border"};
    for (int i = 0; i < 16; i++) {
        printf("%s %s ", i & 8 ? "normalized" : "plain", i & 4 ? "linear" : "nearest");
        show<float4>(modes[i % 4], PLANE, plane, sampler((cudaTextureAddressMode)(i % 4), i & 4, i & 8));
    }
    show<float4>("gather", GATHER, plane, nearest);
    show<float4>("line", LINE, array(pair, 5, 0, 0), linear);
    show<float4>("volume", VOLUME, array(real, 4, 3, 2), nearest);
    show<float4>("linear volume", VOLUME, array(real, 4, 3, 2), linear);
    show<float4>("lines", LINES, array(real, 4, 0, 2, cudaArrayLayered), linear);
    show<float4>("planes", PLANES, array(real, 4, 3, 2, cudaArrayLayered), linear);
    show<float4>("cube", CUBE, array(real, 4, 4, 6, cudaArrayCubemap), sampler(cudaAddressModeWrap, false, true));
    show<float4>("cubes", CUBES, array(real, 4, 4, 12, cudaArrayCubemap | cudaArrayLayered), nearest);
    show<float4>("halves", PLANE, array(cudaCreateChannelDescHalf2(), 4, 3, 0), nearest);
    const cudaTextureDesc fractions = sampler(cudaAddressModeClamp, false, false, true);
    show<float4>("unsigned fractions", PLANE, array(cudaCreateChannelDesc<uchar4>(), 4, 3, 0), fractions);
    show<float4>("signed fractions", PLANE, array(cudaCreateChannelDesc<short2>(), 4, 3, 0), fractions);
    show<int4>("signed", PLANE, array(cudaCreateChannelDesc<char2>(), 4, 3, 0), nearest);
    show<int4>("unsigned", PLANE, array(cudaCreateChannelDesc<ushort4>(), 4, 3, 0), nearest);

    cudaResourceDesc memory = {cudaResourceTypeLinear};
    OK(cudaMalloc(&memory.res.linear.devPtr, sizeof reals));
    OK(cudaMemcpy(memory.res.linear.devPtr, reals, sizeof reals, cudaMemcpyHostToDevice));
    memory.res.linear.desc = pair, memory.res.linear.sizeInBytes = 40 * sizeof(float2);
    show<float4>("fetch", FETCH, memory, nearest);
    memory.resType = cudaResourceTypePitch2D;
    memory.res.pitch2D.width = 3, memory.res.pitch2D.height = 4, memory.res.pitch2D.pitchInBytes = 64;
    show<float4>("pitched", PLANE, memory, linear);

    const cudaResourceDesc canvas = array(cudaCreateChannelDesc<int>(), 4, 3, 2, cudaArrayLayered | cudaArraySurfaceLoadStore);
    cudaSurfaceObject_t surface;
    int out[2 * COUNT];
    OK(cudaCreateSurfaceObject(&surface, &canvas));
    paint<<<1, COUNT>>>(surface, (int *)results);
    OK(cudaMemcpy(out, results, sizeof out, cudaMemcpyDeviceToHost));
    printf("surface:");
    for (int each : out) printf(" %d", each);
    show<int4>("\npainted", PLANES, canvas, nearest);
    OK(cudaFreeArray(canvas.res.array.array));
}
