constexpr int TEAM = 8;

extern "C" __global__ void run_spmv(const int *__restrict__ starts, const int *__restrict__ columns,
                                    const float *__restrict__ values, const float *__restrict__ x,
                                    float *__restrict__ y, int) {
    int lane = threadIdx.x % TEAM, row = (blockIdx.x * blockDim.x + threadIdx.x) / TEAM;
    float sum = 0;
#pragma unroll 1
    for (int at = starts[row] + lane, end = starts[row + 1]; at < end; at += TEAM) {
        sum += values[at] * x[columns[at]];
    }
    for (int rest = TEAM / 2; rest > 0; rest /= 2) sum += __shfl_down_sync(~0u, sum, rest, TEAM);
    if (lane == 0) y[row] = sum;
}
