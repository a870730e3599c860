using In = const float *__restrict__;

extern "C" __global__ void __launch_bounds__(256) run_matmul(In a, In b, float *__restrict__ c, int n) {
    __shared__ __align__(16) float sa[64][16], sb[16][64];
    int tx = threadIdx.x, ty = threadIdx.y, id = 16 * ty + tx;
    int top = 64 * blockIdx.y, left = 64 * blockIdx.x;
    float sums[4][4] = {};
    for (int k0 = 0; k0 < n; k0 += 16) {
        *(float4 *)&sa[id / 4][id % 4 * 4] = *(const float4 *)&a[(top + id / 4) * n + k0 + id % 4 * 4];
        *(float4 *)&sb[ty][4 * tx] = *(const float4 *)&b[(k0 + ty) * n + left + 4 * tx];
        __syncthreads();
#pragma unroll
        for (int k = 0; k < 16; k++) {
            for (int i = 0; i < 4; i++) {
                for (int j = 0; j < 4; j++) sums[i][j] += sa[4 * ty + i][k] * sb[k][4 * tx + j];
            }
        }
        __syncthreads();
    }
    for (int i = 0; i < 4; i++) {
        float4 row = {sums[i][0], sums[i][1], sums[i][2], sums[i][3]};
        *(float4 *)&c[(top + 4 * ty + i) * n + left + 4 * tx] = row;
    }
}
