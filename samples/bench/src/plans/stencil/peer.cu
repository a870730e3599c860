extern "C" __global__ void run_stencil(const float *__restrict__ old, float *__restrict__ out, int n) {
    int x = blockIdx.x * blockDim.x + threadIdx.x + 1;
    int y = blockIdx.y * blockDim.y + threadIdx.y + 1;
    int z = blockIdx.z * blockDim.z + threadIdx.z + 1;
    if (x >= n - 1 || y >= n - 1 || z >= n - 1) return;
    int plane = n * n, i = z * plane + y * n + x;
    float around = old[i - 1] + old[i + 1] + old[i - n] + old[i + n] + old[i - plane] + old[i + plane];
    out[i] = 0.4f * old[i] + 0.1f * around;
}
