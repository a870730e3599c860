#define RATE 0.02f
#define VOLATILITY 0.3f

static float normal(float d) {
    float k = 1.0f / (1.0f + 0.2316419f * fabs(d));
    float high = 1.7814779f + k * (-1.821256f + k * 1.3302745f);
    float series = k * (0.31938153f + k * (-0.35656378f + k * high));
    float tail = 0.3989423f * exp(-0.5f * d * d) * series;
    return d > 0 ? 1.0f - tail : tail;
}

static float call(float spot, float strike, float years) {
    float spread = VOLATILITY * sqrt(years);
    float drift = (RATE + 0.5f * VOLATILITY * VOLATILITY) * years;
    float d = (log(spot / strike) + drift) / spread;
    return spot * normal(d) - strike * exp(-RATE * years) * normal(d - spread);
}

kernel void run_black_scholes(global const float *restrict spot, global const float *restrict strike,
                              global const float *restrict years, global float *restrict out, int n) {
    size_t i = get_global_id(0);
    out[i] = call(spot[i], strike[i], years[i]);
}
