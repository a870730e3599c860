#define ROUNDS 16

static uint absorb(uint h, uint word) {
    h ^= rotate(word * 0xcc9e2d51u, 15u) * 0x1b873593u;
    return rotate(h, 13u) * 5u + 0xe6546b64u;
}

static uint chain(uint a, uint b, uint c, uint d) {
    uint h = 0;
    for (int done = 0; done < ROUNDS; done++) {
        h = absorb(absorb(absorb(absorb(h, a), b), c), d) ^ 16u;
        h = (h ^ h >> 16) * 0x85ebca6bu;
        h = (h ^ h >> 13) * 0xc2b2ae35u;
        h ^= h >> 16;
    }
    return h;
}

kernel void run_hash(global const uint4 *restrict keys, global uint *restrict out, int n) {
    size_t i = get_global_id(0);
    uint4 key = keys[i];
    out[i] = chain(key.x, key.y, key.z, key.w);
}
