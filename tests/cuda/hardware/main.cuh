// Launches SOURCE's kernel on buffers from standard input, and prints the last of them.
// The arguments are the blocks, the threads in each, and the three buffers' sizes. Each block gets 1 KiB of dynamic shared memory.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include SOURCE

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
    cudaLaunchCooperativeKernel((void *)kernel, atoi(argv[1]), atoi(argv[2]), parameters, 1024);
    cudaMemcpy(bytes.data(), buffers[2], bytes.size(), cudaMemcpyDeviceToHost);
    if (cudaError_t error = cudaGetLastError()) return fputs(cudaGetErrorString(error), stderr), 1;
    fwrite(bytes.data(), bytes.size(), 1, stdout);
}
