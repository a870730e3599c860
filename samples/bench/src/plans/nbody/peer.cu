constexpr float SOFTENING = 0.0625f;

#ifdef FAST_MATH
#define INVERSE_ROOT(x) rsqrtf(x)
#else
#define INVERSE_ROOT(x) (1.0f / sqrtf(x))
#endif

extern "C" __global__ void run_nbody(const float4 *__restrict__ all, float3 *__restrict__ out, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 body = all[i];
    float3 sum = {0, 0, 0};
    for (int j = 0; j < n; j++) {
        float4 other = all[j];
        float x = other.x - body.x, y = other.y - body.y, z = other.z - body.z;
        float inverse = INVERSE_ROOT(SOFTENING + x * x + y * y + z * z);
        float pull = other.w * inverse * inverse * inverse;
        sum = {sum.x + x * pull, sum.y + y * pull, sum.z + z * pull};
    }
    out[i] = sum;
}
