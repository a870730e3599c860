#define TEAM 8
#define GROUP 256
#define PARAMETERS \
    global const int *restrict starts, global const int *restrict columns, \
    global const float *restrict values, global const float *restrict x, global float *restrict y, int n

kernel void run_row(PARAMETERS) {
    size_t row = get_global_id(0);
    float sum = 0;
    for (int at = starts[row], end = starts[row + 1]; at < end; at++) sum += values[at] * x[columns[at]];
    y[row] = sum;
}

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void run_spmv(PARAMETERS) {
    local float sums[GROUP];
    int id = get_local_id(0), lane = id % TEAM, row = get_global_id(0) / TEAM;
    float sum = 0;
    for (int at = starts[row] + lane, end = starts[row + 1]; at < end; at += TEAM) {
        sum += values[at] * x[columns[at]];
    }
    sums[id] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (lane > 0) return;
    for (int other = 1; other < TEAM; other++) sum += sums[id + other];
    y[row] = sum;
}
