constexpr int WIDTH = 32, TERMS = 64, BLOCK = 256, WARPS = BLOCK / 32;

template <class T> __device__ void store_block_sum(T sum, int id, T *place) {
    __shared__ T sums[WARPS];
    for (int rest = 16; rest > 0; rest /= 2) sum += __shfl_down_sync(~0u, sum, rest);
    if (id % 32 == 0) sums[id / 32] = sum;
    __syncthreads();
    if (id >= 32) return;
    sum = sums[id % WARPS];
    for (int rest = WARPS / 2; rest > 0; rest /= 2) sum += __shfl_down_sync(~0u, sum, rest);
    if (id == 0) *place = sum;
}

template <class T, class Term> __device__ void start(T *partials, Term term) {
    int first = (blockIdx.y * WARPS + threadIdx.y) * TERMS * WIDTH + threadIdx.x;
    T sum = 0;
#pragma unroll 16
    for (int step = 0; step < TERMS; step++) sum += term(first + step * WIDTH);
    store_block_sum(sum, threadIdx.y * WIDTH + threadIdx.x, partials + blockIdx.y);
}

template <class T> __device__ void finish(T *out, const T *partials, int n) {
    T sum = 0;
    for (int i = threadIdx.x; i < n / (BLOCK * TERMS); i += BLOCK) sum += partials[i];
    store_block_sum(sum, threadIdx.x, out);
}

extern "C" __global__ void run_dot(const double *__restrict__ a, const double *__restrict__ b,
                                   double *, double *__restrict__ partials, int) {
    start(partials, [=](int i) { return a[i] * b[i]; });
}

extern "C" __global__ void finish_dot(double *, double *, double *out, double *partials, int n) {
    finish(out, partials, n);
}

extern "C" __global__ void run_reduce(const float *__restrict__ a, float *,
                                      float *__restrict__ partials, int) {
    start(partials, [=](int i) { return a[i]; });
}

extern "C" __global__ void finish_reduce(float *, float *out, float *partials, int n) {
    finish(out, partials, n);
}
