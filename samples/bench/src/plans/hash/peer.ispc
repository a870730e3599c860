#define ROUNDS 16
#define RUN 1024

static inline uint turn(uint x, uniform uint by) { return x << by | x >> (32 - by); }

static inline uint absorb(uint h, uint word) {
    h ^= turn(word * 0xcc9e2d51u, 15u) * 0x1b873593u;
    return turn(h, 13u) * 5u + 0xe6546b64u;
}

static inline uint chain(uint a, uint b, uint c, uint d) {
    uint h = 0;
    for (uniform int done = 0; done < ROUNDS; done++) {
        h = absorb(absorb(absorb(absorb(h, a), b), c), d) ^ 16u;
        h = (h ^ h >> 16) * 0x85ebca6bu;
        h = (h ^ h >> 13) * 0xc2b2ae35u;
        h ^= h >> 16;
    }
    return h;
}

task void hash(uniform int keys[], uniform uint out[]) {
    for (uniform int i = taskIndex * RUN; i < (taskIndex + 1) * RUN; i += programCount) {
        int a, b, c, d;
        aos_to_soa4(&keys[4 * i], &a, &b, &c, &d);
        out[i + programIndex] = chain(a, b, c, d);
    }
}

export void run_hash(uniform int keys[], uniform uint out[], uniform int n) {
    launch[n / RUN] hash(keys, out);
}
