#define TILE 32

kernel __attribute__((reqd_work_group_size(TILE, 8, 1)))
void run_transpose(global const float *restrict from, global float *restrict to, int n) {
    local float tile[TILE][TILE + 1];
    size_t x = get_local_id(0), y = get_local_id(1);
    size_t top = TILE * get_group_id(0), left = TILE * get_group_id(1);
#pragma unroll
    for (int r = 0; r < TILE; r += 8) tile[r + y][x] = from[(top + r + y) * n + left + x];
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (int c = 0; c < TILE; c += 8) to[(left + c + y) * n + top + x] = tile[x][c + y];
}
