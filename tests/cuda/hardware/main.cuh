// Launches SOURCE's kernel on buffers from standard input, and prints the last of them.
// The arguments are the blocks, the threads in each, and the three buffers' sizes. Each block gets 1 KiB of dynamic shared memory.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include SOURCE

#ifdef TENSOR_MAPS
// TENSOR_MAPS has one call of this for each.
void describe(CUtensorMap &symbol, void *data, int type, std::vector<cuuint64_t> size, std::vector<cuuint64_t> strides,
              std::vector<cuuint32_t> box, std::vector<cuuint32_t> steps, int swizzle, int fills_nan) {
    CUtensorMap map;
    strides.push_back(0);
    if (cuTensorMapEncodeTiled(&map, (CUtensorMapDataType)type, size.size(), data, size.data(), strides.data(), box.data(),
                               steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE, (CUtensorMapSwizzle)swizzle,
                               CU_TENSOR_MAP_L2_PROMOTION_NONE, (CUtensorMapFloatOOBfill)fills_nan))
        exit(2);
    cudaMemcpyToSymbol(symbol, &map, sizeof map);
}
#endif

int main(int, char **argv) {
    std::vector<char> bytes;
    void *buffers[3], *parameters[3];
    for (int i = 0; i < 3; ++i) {
        bytes.resize(atoi(argv[3 + i]));
        if (fread(bytes.data(), bytes.size(), 1, stdin) != 1) return 1;
        cudaMalloc(&buffers[i], bytes.size());
        cudaMemcpy(buffers[i], bytes.data(), bytes.size(), cudaMemcpyHostToDevice);
        parameters[i] = &buffers[i];
    }
#ifdef TEXTURES
    make_textures(buffers[0]);
#endif
#ifdef TENSOR_MAPS
    void *random = buffers[0], *work = buffers[1];
#include TENSOR_MAPS
    cudaLaunchKernel((void *)kernel, atoi(argv[1]), atoi(argv[2]), parameters, 1024);
#else
    cudaLaunchCooperativeKernel((void *)kernel, atoi(argv[1]), atoi(argv[2]), parameters, 1024);
#endif
    cudaMemcpy(bytes.data(), buffers[2], bytes.size(), cudaMemcpyDeviceToHost);
    if (cudaError_t error = cudaGetLastError()) return fputs(cudaGetErrorString(error), stderr), 1;
    fwrite(bytes.data(), bytes.size(), 1, stdout);
}
