#include "rows.cuh"

#define TEXTURES

// Each texture holds the first of the random words. test_hardware.py has the same sizes.
__constant__ cudaTextureObject_t linear, plane, volume, layers, cube;
__constant__ cudaSurfaceObject_t surface;

cudaResourceDesc array_of(void *words, int width, int height, int depth, unsigned flags) {
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<uint4>();
    cudaResourceDesc resource = {cudaResourceTypeArray};
    cudaMalloc3DArray(&resource.res.array.array, &format, make_cudaExtent(width, height, depth), flags);
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = make_cudaPitchedPtr(words, width * sizeof(uint4), width, height);
    copy.dstArray = resource.res.array.array;
    copy.extent = make_cudaExtent(width, height, depth ? depth : 1);
    copy.kind = cudaMemcpyDeviceToDevice;
    if (words) cudaMemcpy3D(&copy);
    return resource;
}

void bind(const cudaTextureObject_t &symbol, cudaResourceDesc resource) {
    const cudaTextureDesc sampling = {};
    cudaTextureObject_t handle;
    cudaCreateTextureObject(&handle, &resource, &sampling, nullptr);
    cudaMemcpyToSymbol(symbol, &handle, sizeof handle);
}

void make_textures(void *words) {
    cudaResourceDesc resource = {cudaResourceTypeLinear};
    resource.res.linear = {words, cudaCreateChannelDesc<uint4>(), 192 * sizeof(uint4)};
    bind(linear, resource);
    bind(plane, array_of(words, 16, 12, 0, cudaArrayTextureGather));
    bind(volume, array_of(words, 4, 6, 8, 0));
    bind(layers, array_of(words, 8, 6, 4, cudaArrayLayered));
    bind(cube, array_of(words, 4, 4, 6, cudaArrayCubemap));
    resource = array_of(nullptr, 16, 16, 0, cudaArraySurfaceLoadStore);
    cudaSurfaceObject_t handle;
    cudaCreateSurfaceObject(&handle, &resource);
    cudaMemcpyToSymbol(surface, &handle, sizeof handle);
}

KERNEL {
    // Some lie past each edge.
    const float u = a % 80 / 4.0f - 2.125f, v = b % 64 / 4.0f - 2.125f, w = c % 48 / 4.0f - 2.125f;
    PUT(tex1Dfetch<uint4>(linear, (int)t - 20));
    PUT(tex2D<uint4>(plane, u, v));
    PUT(tex2D<unsigned>(plane, u, v));
    PUT(tex2DLod<uint2>(plane, u, v, 0));
    PUT(tex2Dgather<uint4>(plane, u, v, 2));
    PUT(tex3D<uint4>(volume, u / 3, v / 2, w));
    PUT(tex2DLayered<uint4>(layers, u / 2, v / 2, c % 4));
    PUT(texCubemap<uint4>(cube, x, y, z));

    const int column = t % 16, row = t / 16;
    surf2Dwrite(make_uint4(a, b, c, t), surface, 16 * column, row);
    surf2Dwrite(make_uint4(0, 0, 0, 0), surface, 16 * (column + 16), row, cudaBoundaryModeZero);
    __syncthreads();
    PUT(surf2Dread<uint4>(surface, 16 * (15 - column), row ^ 7));
    PUT(surf2Dread<uint4>(surface, 16 * (2 * column - 8), row, cudaBoundaryModeClamp));
    PUT(surf2Dread<uint4>(surface, 16 * (2 * column - 8), row, cudaBoundaryModeZero));
}
