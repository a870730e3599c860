constexpr double SCALAR = 0.4;

using In = const double *__restrict__;
using Out = double *__restrict__;

__device__ inline int item() { return blockIdx.x * blockDim.x + threadIdx.x; }

extern "C" __global__ void run_copy(In a, Out out, int n) {
    if (int i = item(); i < n) out[i] = a[i];
}

extern "C" __global__ void run_mul(In a, Out out, int n) {
    if (int i = item(); i < n) out[i] = SCALAR * a[i];
}

extern "C" __global__ void run_add(In a, In b, Out out, int n) {
    if (int i = item(); i < n) out[i] = a[i] + b[i];
}

extern "C" __global__ void run_triad(In a, In b, Out out, int n) {
    if (int i = item(); i < n) out[i] = a[i] + SCALAR * b[i];
}
