constexpr int TILE = 32;

extern "C" __global__ void run_transpose(const float *__restrict__ from, float *__restrict__ to, int n) {
    __shared__ float tile[TILE][TILE + 1];
    int x = threadIdx.x, y = threadIdx.y, top = TILE * blockIdx.x, left = TILE * blockIdx.y;
    for (int r = 0; r < TILE; r += 8) tile[r + y][x] = from[(top + r + y) * n + left + x];
    __syncthreads();
    for (int c = 0; c < TILE; c += 8) to[(left + c + y) * n + top + x] = tile[x][c + y];
}
