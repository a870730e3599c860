#define RUN 16384

// Two accumulators, so that an addition does not wait for the one before.
#define SUM_RUN(T, TERM) \
    T even = 0, odd = 0; \
    for (uniform int at = taskIndex * RUN; at < (taskIndex + 1) * RUN; at += 2 * programCount) { \
        even += TERM(at + programIndex); \
        odd += TERM(at + programCount + programIndex); \
    } \
    partials[taskIndex] = reduce_add(even + odd);

#define FINISH(T) \
    sync; \
    T sum = 0; \
    foreach (i = 0 ... n / RUN) sum += partials[i]; \
    out[0] = reduce_add(sum);

#define PRODUCT(i) a[i] * b[i]
#define ELEMENT(i) a[i]

task void dot(const uniform double a[], const uniform double b[], uniform double partials[]) {
    SUM_RUN(double, PRODUCT)
}

task void reduce(const uniform float a[], uniform float partials[]) { SUM_RUN(float, ELEMENT) }

export void run_dot(const uniform double a[], const uniform double b[], uniform double out[],
                    uniform double partials[], uniform int n) {
    launch[n / RUN] dot(a, b, partials);
    FINISH(double)
}

export void run_reduce(const uniform float a[], uniform float out[], uniform float partials[],
                       uniform int n) {
    launch[n / RUN] reduce(a, partials);
    FINISH(float)
}
