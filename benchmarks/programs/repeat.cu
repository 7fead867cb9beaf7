// Diffuses heat, with one small launch for each step. The data is new in each launch.
#include <stdlib.h>

const int CELLS = 256;

__global__ void diffuse(const float *before, float *after, float rate, int cells) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at < cells) after[at] = before[at] + rate * (before[(at + 1) % cells] - before[at]);
}

int main(int, char **arguments) {
    float heat[CELLS] = {CELLS}, *planes[2];
    for (float *&plane : planes) cudaMalloc(&plane, sizeof heat);
    cudaMemcpy(planes[0], heat, sizeof heat, cudaMemcpyHostToDevice);
    int steps = atoi(arguments[1]);
    for (int step = 0; step < steps; step++)
        diffuse<<<2, CELLS / 2>>>(planes[step % 2], planes[1 - step % 2], 0.5f / (1 + step), CELLS);
    cudaMemcpy(heat, planes[steps % 2], sizeof heat, cudaMemcpyDeviceToHost);
    float total = 0;
    for (float each : heat) total += each;
    return !(heat[0] < CELLS / 2 && fabsf(total - CELLS) < 1);
}
