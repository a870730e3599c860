#define RUN 4096
#define RATE 0.02f
#define VOLATILITY 0.3f

static inline float normal(float d) {
    float k = 1.0f / (1.0f + 0.2316419f * abs(d));
    float high = 1.7814779f + k * (-1.821256f + k * 1.3302745f);
    float series = k * (0.31938153f + k * (-0.35656378f + k * high));
    float tail = 0.3989423f * exp(-0.5f * d * d) * series;
    return select(d > 0, 1.0f - tail, tail);
}

static inline float call(float spot, float strike, float years) {
    float spread = VOLATILITY * sqrt(years);
    float drift = (RATE + 0.5f * VOLATILITY * VOLATILITY) * years;
    float d = (log(spot / strike) + drift) / spread;
    return spot * normal(d) - strike * exp(-RATE * years) * normal(d - spread);
}

typedef const uniform float *uniform In;

task void black_scholes(In spot, In strike, In years, uniform float out[], uniform int n) {
    uniform int first = taskIndex * RUN;
    foreach (i = first ... min(first + RUN, n)) out[i] = call(spot[i], strike[i], years[i]);
}

export void run_black_scholes(In spot, In strike, In years, uniform float out[], uniform int n) {
    launch[(n + RUN - 1) / RUN] black_scholes(spot, strike, years, out, n);
}
