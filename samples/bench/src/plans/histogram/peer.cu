constexpr int BINS = 256, RUN = 16384;

extern "C" __global__ void clear(unsigned *, unsigned *counts, unsigned *, int) {
    counts[threadIdx.x] = 0;
}

extern "C" __global__ void run_histogram(const unsigned *__restrict__ words,
                                         unsigned *__restrict__ counts, unsigned *, int) {
    __shared__ unsigned own[BINS];
    int id = threadIdx.x;
    own[id] = 0;
    __syncthreads();
#pragma unroll 8
    for (int at = 0; at < RUN; at += BINS) {
        unsigned word = words[blockIdx.x * RUN + at + id];
        for (int shift = 0; shift < 32; shift += 8) atomicAdd(&own[word >> shift & 255], 1);
    }
    __syncthreads();
    atomicAdd(&counts[id], own[id]);
}
