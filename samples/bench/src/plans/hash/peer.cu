constexpr int ROUNDS = 16;

__device__ inline unsigned turn(unsigned x, unsigned by) { return x << by | x >> (32 - by); }

__device__ inline unsigned absorb(unsigned h, unsigned word) {
    h ^= turn(word * 0xcc9e2d51u, 15u) * 0x1b873593u;
    return turn(h, 13u) * 5u + 0xe6546b64u;
}

__device__ inline unsigned chain(unsigned a, unsigned b, unsigned c, unsigned d) {
    unsigned h = 0;
    for (int done = 0; done < ROUNDS; done++) {
        h = absorb(absorb(absorb(absorb(h, a), b), c), d) ^ 16u;
        h = (h ^ h >> 16) * 0x85ebca6bu;
        h = (h ^ h >> 13) * 0xc2b2ae35u;
        h ^= h >> 16;
    }
    return h;
}

extern "C" __global__ void run_hash(const uint4 *__restrict__ keys, unsigned *__restrict__ out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    uint4 key = keys[i];
    out[i] = chain(key.x, key.y, key.z, key.w);
}
