#define WIDTH 32
#define TERMS 64
#define GROUP 256

#define STORE_GROUP_SUM(T, id, place) \
    local T sums[GROUP]; \
    sums[id] = sum; \
    for (int rest = GROUP / 2; rest > 0; rest /= 2) { \
        barrier(CLK_LOCAL_MEM_FENCE); \
        if (id < rest) sums[id] += sums[id + rest]; \
    } \
    if (id == 0) place = sums[0];

#define KERNELS(NAME, T, TERM, ...) \
    kernel __attribute__((reqd_work_group_size(WIDTH, GROUP / WIDTH, 1))) \
    void run_##NAME(__VA_ARGS__, global T *out, global T *restrict partials, int n) { \
        size_t first = get_global_id(1) * TERMS * WIDTH + get_global_id(0); \
        T sum = 0; \
        for (int term = 0; term < TERMS; term++) { \
            size_t i = first + term * WIDTH; \
            sum += TERM; \
        } \
        int id = get_local_id(1) * WIDTH + get_local_id(0); \
        STORE_GROUP_SUM(T, id, partials[get_group_id(1)]) \
    } \
    kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) \
    void finish_##NAME(__VA_ARGS__, global T *out, global const T *restrict partials, int n) { \
        int id = get_local_id(0); \
        T sum = 0; \
        for (int i = id; i < n / (GROUP * TERMS); i += GROUP) sum += partials[i]; \
        STORE_GROUP_SUM(T, id, *out) \
    }

#ifdef cl_khr_fp64
KERNELS(dot, double, a[i] * b[i], global const double *restrict a, global const double *restrict b)
#endif
KERNELS(reduce, float, a[i], global const float *restrict a)
