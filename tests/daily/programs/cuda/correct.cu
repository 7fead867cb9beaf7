// Uses each part of the runtime as it is meant to be used, and holds the results to what a GPU gives.
#include <cooperative_groups.h>

#include "check.h"

constexpr int N = 64, BYTES = N * sizeof(int);

__constant__ int steps[2] = {3, 4};
namespace counted { __device__ int calls = 10; }
__managed__ int answer = 40;

struct View { int *data; int first; };

template <class T> static __global__ void add(T *data, T amount) { data[blockIdx.x * blockDim.x + threadIdx.x] += amount; }
__global__ void iota(View view) { view.data[threadIdx.x] = view.first + threadIdx.x; }
__global__ void count() { counted::calls += steps[0] * steps[1], answer++; }
__global__ void greet(const char *name, int *never) {
    if (threadIdx.x > 1) *never = 0;
    printf("%u: %5.2f%% %-4s|%*lld %c %s\n", threadIdx.x, 1.5f, "ab", 12, 1ll << 33, 'z', name);
}
__global__ void rotate(int *data) {
    auto grid = cooperative_groups::this_grid();
    int next = data[(grid.thread_rank() + 1) % grid.size()];
    grid.sync();
    data[grid.thread_rank()] = next;
}
__device__ __noinline__ void meet(cooperative_groups::thread_group group) { group.sync(); }
__global__ void meet_in_block() { meet(cooperative_groups::this_thread_block()); }

int at(const int *data, int index) {
    int value;
    OK(cudaMemcpy(&value, data + index, sizeof value, cudaMemcpyDeviceToHost));
    return value;
}

void memory(int *data) {
    iota<<<1, N>>>({data, 100});
    add<<<2, N / 2>>>(data, AMOUNT);
    REQUIRE(at(data, 63) == 168);

    int rows[2][3] = {{1, 2, 3}, {4, 5, 6}}, column[2], *padded;
    size_t pitch;
    OK(cudaMallocPitch(&padded, &pitch, sizeof rows[0], 2));
    OK(cudaMemcpy2D(padded, pitch, rows, sizeof rows[0], sizeof rows[0], 2, cudaMemcpyHostToDevice));
    OK(cudaMemcpy2D(column, sizeof(int), padded + 1, pitch, sizeof(int), 2, cudaMemcpyDefault));
    REQUIRE(column[0] == 2 && column[1] == 5);
    OK(cudaFree(padded));

    View views[2], *copies;
    OK(cudaMalloc(&copies, sizeof views));
    OK(cudaMemset2D(copies, sizeof(View), 0, 12, 2));  // all but the padding
    OK(cudaMemcpy(views, copies, sizeof views, cudaMemcpyDeviceToHost));

    int *managed;
    OK(cudaMallocManaged(&managed, BYTES));
    managed[9] = 1;
    add<<<1, N / 2>>>(managed, 2);
    managed[N - 1] = 1;  // the kernel has only the first half
    OK(cudaDeviceSynchronize());
    REQUIRE(managed[9] == 3);
    REQUIRE(cudaMalloc(&managed, 1ull << 50) == cudaErrorMemoryAllocation);
    REQUIRE(cudaGetLastError() == cudaErrorMemoryAllocation && cudaGetLastError() == cudaSuccess);
}

void symbols() {
    int step = 5, *calls;
    count<<<1, 1>>>();
    OK(cudaMemcpyToSymbol(steps, &step, sizeof step, sizeof step));
    count<<<1, 1>>>();
    OK(cudaGetSymbolAddress((void **)&calls, counted::calls));
    REQUIRE(at(calls, 0) == 10 + 12 + 15 && answer == 42);
}

void streams(int *data) {
    cudaStream_t first, second, blocking;
    cudaEvent_t start, done;
    int *pinned;
    float time;
    OK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
    OK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
    OK(cudaStreamCreate(&blocking));
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&done));
    OK(cudaMallocHost(&pinned, BYTES));

    OK(cudaEventRecord(start, first));
    iota<<<1, N / 2, 0, first>>>({data, 0});  // two halves of one allocation
    iota<<<1, N / 2, 0, second>>>({data + N / 2, N / 2});
    OK(cudaEventRecord(done, first));
    OK(cudaStreamWaitEvent(second, done));
    OK(cudaMemcpyAsync(pinned, data, BYTES, cudaMemcpyDeviceToHost, second));
    OK(cudaLaunchHostFunc(second, [](void *values) { ((int *)values)[0] = ((int *)values)[40]; }, pinned));
    OK(cudaStreamSynchronize(second));
    OK(cudaEventElapsedTime(&time, start, done));
    REQUIRE(pinned[0] == 40 && time > 0);

    add<<<1, N, 0, blocking>>>(data, 1);  // it takes turns with the default stream
    add<<<1, N>>>(data, 1);
    add<<<1, N, 0, blocking>>>(data, 1);
    REQUIRE(at(data, 0) == 3);

    cudaGraph_t graph;
    cudaGraphExec_t instance;
    OK(cudaStreamBeginCapture(first, cudaStreamCaptureModeGlobal));
    add<<<1, N, 0, first>>>(data, 10);
    OK(cudaEventRecord(start, first));
    OK(cudaStreamWaitEvent(second, start));
    add<<<1, N / 2, 0, first>>>(data, 100);
    add<<<1, N / 2, 0, second>>>(data + N / 2, 1000);
    OK(cudaEventRecord(done, second));
    OK(cudaStreamWaitEvent(first, done));
    OK(cudaStreamEndCapture(first, &graph));
    REQUIRE(at(data, 0) == 3);
    OK(cudaGraphInstantiate(&instance, graph));
    OK(cudaGraphLaunch(instance, first));
    OK(cudaGraphLaunch(instance, second));
    OK(cudaStreamSynchronize(second));
    REQUIRE(at(data, 0) == 223 && at(data, 32) == 2055);
}

void graphs(int *data) {
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    cudaGraphNode_t fill, kernel, copy;
    int amount = 1, result;
    void *arguments[] = {&data, &amount};
    cudaKernelNodeParams launch = {(void *)add<int>, 1, N, 0, arguments};
    cudaMemsetParams sevens = {data, 0, 7, sizeof(int), N, 1};
    OK(cudaGraphCreate(&graph, 0));
    OK(cudaGraphAddKernelNode(&kernel, graph, nullptr, 0, &launch));
    OK(cudaGraphAddMemsetNode(&fill, graph, nullptr, 0, &sevens));
    OK(cudaGraphAddDependencies(graph, &fill, &kernel, nullptr, 1));
    OK(cudaGraphAddMemcpyNode1D(&copy, graph, &kernel, 1, &result, data, sizeof result, cudaMemcpyDeviceToHost));
    OK(cudaGraphInstantiate(&instance, graph));
    for (int expected = 8; expected < 10; expected++, amount++) {
        OK(cudaGraphExecKernelNodeSetParams(instance, kernel, &launch));
        OK(cudaGraphLaunch(instance, 0));
        OK(cudaDeviceSynchronize());
        REQUIRE(result == expected);
    }
}

void cooperation(int *data) {
    cudaDeviceProp device;
    int blocks;
    void *arguments[] = {&data};
    OK(cudaGetDeviceProperties(&device, 0));
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, rotate, 8, 0));
    REQUIRE(device.major == 8 && device.cooperativeLaunch && device.maxGridSize[1] == 65535);
    meet_in_block<<<1, N>>>();
    iota<<<1, N>>>({data, 0});
    OK(cudaLaunchCooperativeKernel((void *)rotate, N / 8, 8, arguments));
    REQUIRE(at(data, 7) == 8 && at(data, 63) == 0);
    blocks = blocks * device.multiProcessorCount + 1;
    REQUIRE(cudaLaunchCooperativeKernel((void *)rotate, blocks, 8, arguments) == cudaErrorCooperativeLaunchTooLarge);
    add<<<1, 2048>>>(data, 1);
    puts(cudaGetErrorString(cudaGetLastError()));
}

using Step = int (*)(int);
__device__ int doubled(int x) { return 2 * x; }
__device__ int negated(int x) { return -x; }
__device__ Step functions[] = {doubled, negated}, chosen;
__global__ void choose() { chosen = negated; }
__global__ void apply(int *data, Step given) { data[0] = 100 * given(1) + chosen(2); }

void function_pointers(int *data) {
    Step first;
    OK(cudaMemcpyFromSymbol(&first, functions, sizeof first));
    choose<<<1, 1>>>(), apply<<<1, 1>>>(data, first);
    REQUIRE(at(data, 0) == 198);
}

int main(int, char **words) {
    int *data;
    char *name;
    OK(cudaMalloc(&data, BYTES));
    OK(cudaMalloc(&name, 3));
    memory(data), symbols(), streams(data), graphs(data), function_pointers(data), cooperation(data);
    OK(cudaMemcpy(name, words[1], 3, cudaMemcpyHostToDevice));
    greet<<<1, 2>>>(name, (int *)malloc(4));
    puts("the host comes first");
    OK(cudaDeviceSynchronize());
    return 7;
}
