// Four one-line kernels behind PyTorch's headers.
#include <torch/extension.h>

template <class T> __global__ void add(const T *a, const T *b, T *out) { out[threadIdx.x] = a[threadIdx.x] + b[threadIdx.x]; }
template <class T> __global__ void twice(T *x) { x[threadIdx.x] *= 2; }
__global__ void fill(torch::PackedTensorAccessor32<float, 1> x) { x[threadIdx.x] = 1; }
__global__ void halve(at::Half *x) { x[threadIdx.x] = x[threadIdx.x] / 2; }

void run(torch::Tensor a, torch::Tensor b, torch::Tensor out) {
    AT_DISPATCH_FLOATING_TYPES(a.scalar_type(), "add", [&] {
        add<<<1, 64>>>(a.data_ptr<scalar_t>(), b.data_ptr<scalar_t>(), out.data_ptr<scalar_t>());
        twice<<<1, 64>>>(out.data_ptr<scalar_t>());
    });
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("run", &run); }
