#define RATE 0.02f
#define VOLATILITY 0.3f

__device__ inline float normal(float d) {
    float k = 1.0f / (1.0f + 0.2316419f * fabsf(d));
    float high = 1.7814779f + k * (-1.821256f + k * 1.3302745f);
    float series = k * (0.31938153f + k * (-0.35656378f + k * high));
    float tail = 0.3989423f * expf(-0.5f * d * d) * series;
    return d > 0 ? 1.0f - tail : tail;
}

__device__ inline float call(float spot, float strike, float years) {
    float spread = VOLATILITY * sqrtf(years);
    float drift = (RATE + 0.5f * VOLATILITY * VOLATILITY) * years;
    float d = (logf(spot / strike) + drift) / spread;
    return spot * normal(d) - strike * expf(-RATE * years) * normal(d - spread);
}

using In = const float *__restrict__;

extern "C" __global__ void run_black_scholes(In spot, In strike, In years, float *__restrict__ out,
                                             int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) out[i] = call(spot[i], strike[i], years[i]);
}
