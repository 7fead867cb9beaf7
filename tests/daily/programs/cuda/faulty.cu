// Each `finds:` names a finding's cause on its first line, and `and:` another line that it must show.
#include <assert.h>
#include <cooperative_groups.h>

#include "check.h"

__global__ void fill(int *data) { data[threadIdx.x] = 1; }  // finds: past-the-end wild-pointer
__global__ void total(const int *data, int *sum) {
    int value = data[threadIdx.x];  // finds: unsynchronized
    atomicAdd(sum, value);  // finds: never-written
}
__global__ void copy(int *to, const int *from) {
    to[threadIdx.x] = from[threadIdx.x];  // warpsafe: allow never-written: the rest is never used
}
__global__ void clear(int *data) { data[threadIdx.x] = 0; }  // finds: past-the-end
__global__ void meet() { cooperative_groups::this_grid().sync(); }  // finds: bad-barrier
__global__ void spin(volatile int *flag) { while (*flag != 99) {} }  // finds: never-released
__global__ void insist(int *data) { assert(*data == 99); }  // finds: assertion
__global__ void count(int *data) { data[threadIdx.x] = 2; }  // finds: before-the-start
__global__ void early(int *data) { *data = 3; }  // finds: unsynchronized
__global__ void look(cudaTextureObject_t texture, int *out) {
    *out = tex1D<int>(texture, 3.5f);  // finds: never-written wild-pointer
}
__global__ void paint(cudaSurfaceObject_t surface) { surf1Dwrite(1, surface, 4 * threadIdx.x); }  // finds: bad-access
__global__ void repaint(cudaSurfaceObject_t surface) {
    surf1Dwrite(1, surface, 0);
    surf1Dwrite(surf1Dread<int>(surface, 0), surface, 4);  // finds: bad-access
}
__constant__ int factor;
__global__ void scale(int *out) { *out = factor; }  // finds: unsynchronized
__global__ void follow(unsigned long long *words) {
    ((int *)(words[0] & 0xffffffffffff))[0] = ((int *)words[1])[1];  // a tag, and an index from 1
}

int main() {
    int *data, *sum, *gone, *half, host[64];
    cudaStream_t first, second;
    cudaStreamCreate(&first), cudaStreamCreate(&second);
    cudaMalloc(&data, 128), cudaMalloc(&sum, 4), cudaMalloc(&half, 256);
    cudaMalloc(&gone, 128);  // and: wild-pointer

    fill<<<1, 33>>>(data);  // and: past-the-end
    fill<<<1, 32, 0, first>>>(data);  // and: unsynchronized
    total<<<1, 32, 0, second>>>(data, sum);  // and: unsynchronized never-written
    cudaMemsetAsync(sum, 0, 4, first);  // finds: unsynchronized
    REQUIRE(cudaMemcpy(host, data, 256, cudaMemcpyDeviceToHost) == cudaErrorInvalidValue);  // finds: past-the-end
    cudaMemcpy(host, half, 256, cudaMemcpyDeviceToHost);  // finds: never-written
    copy<<<1, 32>>>(data, half);
    clear<<<1, 32>>>(host);  // and: past-the-end
    meet<<<2, 1>>>();  // and: bad-barrier

    cudaFree(gone);  // and: wild-pointer
    fill<<<1, 32>>>(gone);  // and: wild-pointer
    REQUIRE(cudaFree(gone) == cudaErrorInvalidValue);  // finds: wild-pointer

    int *managed, *pinned;
    cudaMallocManaged(&managed, 128), cudaMallocHost(&pinned, 3 << 12);
    fill<<<1, 32>>>(managed);  // and: unsynchronized
    REQUIRE(managed[5] == 1);  // finds: unsynchronized
    cudaMemcpyAsync(data, pinned + 1000, 128, cudaMemcpyHostToDevice, first);
    pinned[999] = pinned[1000];
    cudaMalloc(&half, 1 << 13);
    cudaMemcpyAsync(half, pinned, 1 << 13, cudaMemcpyHostToDevice, first);  // and: unsynchronized
    pinned[2048] = pinned[0];
    pinned[2047] = 1;  // finds: unsynchronized

    cudaDeviceSynchronize();
    count<<<1, 2>>>(data - 1);  // and: before-the-start
    cudaMallocAsync(&half, 4, first);  // and: unsynchronized
    early<<<1, 1, 0, second>>>(half);

    cudaResourceDesc image = {cudaResourceTypeArray};
    const cudaTextureDesc sampler = {};
    const cudaChannelFormatDesc format = cudaCreateChannelDesc<int>();
    cudaTextureObject_t texture;
    cudaSurfaceObject_t surface;
    cudaMallocArray(&image.res.array.array, &format, 4, 0, cudaArraySurfaceLoadStore);  // and: never-written
    cudaCreateTextureObject(&texture, &image, &sampler, nullptr), cudaCreateSurfaceObject(&surface, &image);
    look<<<1, 1>>>(texture, sum);
    paint<<<1, 5>>>(surface);
    repaint<<<1, 1>>>(surface);
    cudaFreeArray(image.res.array.array);  // and: wild-pointer
    look<<<1, 1>>>(texture, sum);

    cudaMemcpyToSymbolAsync(factor, pinned, 4, 0, cudaMemcpyHostToDevice, first);  // and: unsynchronized
    scale<<<1, 1, 0, second>>>(sum);
    unsigned long long *words;
    cudaMallocManaged(&words, 16), cudaDeviceSynchronize();
    words[0] = (unsigned long long)sum | 0x1234ull << 48, words[1] = (unsigned long long)(data - 1);
    follow<<<1, 1>>>(words);

    cudaIpcMemHandle_t handle;
    REQUIRE(cudaIpcGetMemHandle(&handle, data) == cudaErrorNotSupported);

    insist<<<1, 1>>>(data);  // and: assertion
    REQUIRE(cudaDeviceSynchronize() == cudaErrorAssert);
    OK(cudaDeviceReset());
    OK(cudaMallocManaged(&data, 4));
    spin<<<1, 1>>>(data);
    REQUIRE(cudaDeviceSynchronize() == cudaErrorNotSupported);
    OK(cudaDeviceReset());
    cudaMalloc(&data, 4), cudaMemset(data, 0, 4);
    spin<<<1, 1>>>(data);  // and: never-released
    REQUIRE(cudaDeviceSynchronize() == cudaErrorLaunchTimeout);
    puts("done");
    while (cudaStreamQuery(first) != cudaSuccess) {}
}
