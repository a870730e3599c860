#define ROWS 8
#define IN global const float *restrict

kernel void run_columns(IN a, IN b, global float *restrict c, int n) {
    size_t x = get_global_id(0), first = get_global_id(1) * ROWS * n;
    float sums[ROWS] = {0};
    for (size_t k = 0; k < n; k++) {
        float own = b[k * n + x];
#pragma unroll
        for (size_t row = 0; row < ROWS; row++) sums[row] += a[first + row * n + k] * own;
    }
#pragma unroll
    for (size_t row = 0; row < ROWS; row++) c[first + row * n + x] = sums[row];
}

kernel __attribute__((reqd_work_group_size(16, 16, 1)))
void run_matmul(IN a, IN b, global float *restrict c, int n) {
    local float sa[64][16], sb[16][64];
    int tx = get_local_id(0), ty = get_local_id(1), id = 16 * ty + tx;
    int top = 64 * get_group_id(1), left = 64 * get_group_id(0);
    float4 sums[4] = {0};
    for (int k0 = 0; k0 < n; k0 += 16) {
#pragma unroll
        for (int part = 0; part < 4; part++) {
            sa[16 * part + ty][tx] = a[(top + 16 * part + ty) * n + k0 + tx];
            sb[4 * part + id / 64][id % 64] = b[(k0 + 4 * part + id / 64) * n + left + id % 64];
        }
        barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
        for (int k = 0; k < 16; k++) {
            float4 own = vload4(tx, sb[k]);
#pragma unroll
            for (int i = 0; i < 4; i++) sums[i] += sa[4 * ty + i][k] * own;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
#pragma unroll
    for (int i = 0; i < 4; i++) vstore4(sums[i], tx, c + (top + 4 * ty + i) * n + left);
}
