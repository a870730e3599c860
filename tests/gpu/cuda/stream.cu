// `tercet-samples stream` as a CUDA programmer would write it. The dot product uses shared memory.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "common.cuh"

constexpr double SCALAR = 0.4;
constexpr unsigned DOT_BLOCKS = 1024;

using In = const double *__restrict__;
using Out = double *__restrict__;

__global__ void copy(size_t len, In a, Out c) {
    if (size_t i = item(); i < len) c[i] = a[i];
}

__global__ void mul(size_t len, double scalar, In c, Out b) {
    if (size_t i = item(); i < len) b[i] = scalar * c[i];
}

__global__ void add(size_t len, In a, In b, Out c) {
    if (size_t i = item(); i < len) c[i] = a[i] + b[i];
}

__global__ void triad(size_t len, double scalar, In b, In c, Out a) {
    if (size_t i = item(); i < len) a[i] = b[i] + scalar * c[i];
}

__global__ void dot(size_t len, In a, In b, Out partials) {
    __shared__ double sums[BLOCK];
    double sum = 0;
    for (size_t i = item(); i < len; i += size_t(gridDim.x) * BLOCK) sum += a[i] * b[i];
    sums[threadIdx.x] = sum;
    for (unsigned half = BLOCK / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    if (threadIdx.x == 0) partials[blockIdx.x] = sums[0];
}

static double first_value(size_t i) { return 0.1 + (i % 251) / 1024.0; }

static void expect_near(double found, double expected, double tolerance, const char *message) {
    if (!(std::abs(found - expected) <= tolerance * expected)) fail(message);
}

static void verify(size_t len, size_t rounds, const double *a, const double *b, double product) {
    // Each round multiplies `a` by the same factor, and leaves in `b` a multiple of the `a` before.
    double factor = SCALAR * (2 + SCALAR), before = std::pow(factor, double(rounds - 1)), sum = 0;
    auto found_a = download(a, len), found_b = download(b, len);
    for (size_t i = 0; i < len; i++) {
        expect_near(found_a[i], first_value(i) * before * factor, 1e-11, "array a is wrong");
        expect_near(found_b[i], first_value(i) * before * SCALAR, 1e-11, "array b is wrong");
        sum += found_a[i] * found_b[i];
    }
    expect_near(product, sum, 1e-7, "the dot product is wrong");
}

int main(int argc, char **argv) {
    if (argc != 3) fail("usage: stream SIZE REPEATS");
    size_t len = count_from(argv[1]), repeats = count_from(argv[2]);
    std::vector<double> values(len);
    double *b = upload(values), *c = upload(values);
    for (size_t i = 0; i < len; i++) values[i] = first_value(i);
    double *a = upload(values), *partials = upload(std::vector<double>(DOT_BLOCKS)), product = 0;
    unsigned blocks = blocks_for(len);

    const char *names[] = {"copy", "mul", "add", "triad", "dot"};
    const int arrays[] = {2, 2, 3, 3, 2};
    std::vector<double> best(5, INFINITY);
    for (size_t round = 0; round <= repeats; round++) {
        double times[] = {
            seconds([&] { copy<<<blocks, BLOCK>>>(len, a, c); }),
            seconds([&] { mul<<<blocks, BLOCK>>>(len, SCALAR, c, b); }),
            seconds([&] { add<<<blocks, BLOCK>>>(len, a, b, c); }),
            seconds([&] { triad<<<blocks, BLOCK>>>(len, SCALAR, b, c, a); }),
            seconds([&] {
                dot<<<DOT_BLOCKS, BLOCK>>>(len, a, b, partials);
                auto sums = download(partials, DOT_BLOCKS);
                product = std::accumulate(sums.begin(), sums.end(), 0.0);
            }),
        };
        // The first round loads the kernels.
        for (int at = 0; round > 0 && at < 5; at++) best[at] = std::min(best[at], times[at]);
    }
    verify(len, repeats + 1, a, b, product);
    for (int at = 0; at < 5; at++) {
        printf("%-7s %.2f GB/s\n", names[at], arrays[at] * sizeof(double) * len / best[at] / 1e9);
    }
}
