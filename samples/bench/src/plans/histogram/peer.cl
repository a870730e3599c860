#define BINS 256
#define RUN 16384
#define PARAMETERS \
    global const uint *restrict words, global uint *restrict counts, global uint *restrict partials, int n

kernel void count_run(PARAMETERS) {
    size_t run = get_global_id(0);
    uint own[BINS] = {0};
    for (size_t i = run * RUN; i < (run + 1) * RUN; i++) {
        uint word = words[i];
#pragma unroll
        for (int shift = 0; shift < 32; shift += 8) own[word >> shift & 255]++;
    }
    for (int bin = 0; bin < BINS; bin++) partials[run * BINS + bin] = own[bin];
}

kernel void merge(PARAMETERS) {
    size_t bin = get_global_id(0);
    uint sum = 0;
    for (size_t run = 0; run < n / RUN; run++) sum += partials[run * BINS + bin];
    counts[bin] = sum;
}

kernel void clear(PARAMETERS) { counts[get_global_id(0)] = 0; }

kernel __attribute__((reqd_work_group_size(BINS, 1, 1))) void run_histogram(PARAMETERS) {
    local uint own[BINS];
    size_t id = get_local_id(0);
    own[id] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int at = 0; at < RUN; at += BINS) {
        uint word = words[get_group_id(0) * RUN + at + id];
#pragma unroll
        for (int shift = 0; shift < 32; shift += 8) atomic_inc(&own[word >> shift & 255]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(&counts[id], own[id]);
}
