#define SOFTENING 0.0625f

#ifdef FAST_MATH
#define INVERSE_ROOT(x) rsqrt(x)
#else
#define INVERSE_ROOT(x) (1.0f / sqrt(x))
#endif

kernel void run_nbody(global const float4 *restrict all, global float *restrict out, int n) {
    size_t i = get_global_id(0);
    float4 body = all[i];
    float ax = 0, ay = 0, az = 0;
    for (int j = 0; j < n; j++) {
        float4 other = all[j];
        float x = other.x - body.x, y = other.y - body.y, z = other.z - body.z;
        float inverse = INVERSE_ROOT(SOFTENING + x * x + y * y + z * z);
        float pull = other.w * inverse * inverse * inverse;
        ax += x * pull;
        ay += y * pull;
        az += z * pull;
    }
    out[3 * i] = ax;
    out[3 * i + 1] = ay;
    out[3 * i + 2] = az;
}
