// warpsafe: groups=2,2 group-size=4,4 A=float[48]:1 B=float[48]:1 C=float[36] M=6 N=6 K=8 target=amd-rdna
// once repaired: all(C == 8)
#define T 4
__kernel void mm(__global const float *A, __global const float *B, __global float *C, int M, int N, int K) {
    __local float As[T][T], Bs[T][T];
    int tx = get_local_id(0), ty = get_local_id(1);
    int col = get_global_id(0), row = get_global_id(1);
    if (row >= M || col >= N) return;
    float acc = 0;
    for (int k0 = 0; k0 + T <= K; k0 += T) {
        // load the tiles
        As[ty][tx] = A[row * K + k0 + tx];
        Bs[ty][tx] = B[(k0 + ty) * N + col];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < T; k++)
            acc += As[ty][k] * Bs[k][tx];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    C[row * N + col] = acc;
}
