// The fatbins here are this file, built by nvcc 13.0 with `-fatbin -lineinfo` and these options:
//   zstd.fatbin     -gencode arch=compute_75,code=compute_75 -gencode arch=compute_90,code=compute_90
//   lz4.fatbin      -arch=compute_80 --compress-mode=speed
//   machine.fatbin  -gencode arch=compute_80,code=sm_80 --compress-mode=size
__global__ void shift(int *data) {
#if __CUDA_ARCH__ >= 900
    data[threadIdx.x] += 1;
#else
    data[threadIdx.x] = data[threadIdx.x + 1];
#endif
}
