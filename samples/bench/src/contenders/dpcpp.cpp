// The plans in SYCL. worker.rs describes the arguments, the requests and the answers.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <string>
#include <vector>

#include <sycl/sycl.hpp>

constexpr double SCALAR = 0.4;
constexpr float SOFTENING = 0.0625f;
constexpr size_t WIDTH = 32, TERMS = 64;

struct Body { float x, y, z, mass; };

static float inverse_root(float x) {
#ifdef FAST_MATH
    return sycl::rsqrt(x);
#else
    return 1.0f / sycl::sqrt(x);
#endif
}

static void gravitate(sycl::queue &queue, const Body *all, float *out, size_t n) {
    queue.parallel_for(sycl::nd_range<1>(n, 64), [=](sycl::nd_item<1> item) [[intel::kernel_args_restrict]] {
        size_t i = item.get_global_id(0);
        Body body = all[i];
        float ax = 0, ay = 0, az = 0;
        for (size_t j = 0; j < n; j++) {
            float x = all[j].x - body.x, y = all[j].y - body.y, z = all[j].z - body.z;
            float inverse = inverse_root(SOFTENING + x * x + y * y + z * z);
            float pull = all[j].mass * inverse * inverse * inverse;
            ax += x * pull, ay += y * pull, az += z * pull;
        }
        out[3 * i] = ax, out[3 * i + 1] = ay, out[3 * i + 2] = az;
    });
}

static void dot(sycl::queue &queue, const double *a, const double *b, double *out, size_t n) {
    sycl::nd_range<2> range({n / (TERMS * WIDTH), WIDTH}, {256 / WIDTH, WIDTH});
    auto total = sycl::reduction(out, sycl::plus<>(), sycl::property::reduction::initialize_to_identity());
    queue.parallel_for(range, total, [=](sycl::nd_item<2> item, auto &total) {
        size_t first = item.get_global_id(0) * TERMS * WIDTH + item.get_global_id(1);
        double sum = 0;
        for (size_t step = 0; step < TERMS; step++) sum += a[first + step * WIDTH] * b[first + step * WIDTH];
        total += sum;
    });
}

static std::function<void()> choose(sycl::queue &queue, const std::string &plan, size_t n,
                                    void *first, void *last, void *output) {
    auto a = static_cast<const double *>(first), b = static_cast<const double *>(last);
    auto out = static_cast<double *>(output);
    auto each = [&](auto kernel) { return [=, &queue] { queue.parallel_for(n, kernel); }; };
    if (plan == "copy") return each([=](sycl::id<1> i) { out[i] = a[i]; });
    if (plan == "mul") return each([=](sycl::id<1> i) { out[i] = SCALAR * a[i]; });
    if (plan == "add") return each([=](sycl::id<1> i) { out[i] = a[i] + b[i]; });
    if (plan == "triad") return each([=](sycl::id<1> i) { out[i] = a[i] + SCALAR * b[i]; });
    if (plan == "launch") return each([=](sycl::id<1> i) { static_cast<int *>(output)[i] = i; });
    if (plan == "dot") return [=, &queue] { dot(queue, a, b, out, n); };
    if (plan == "nbody" || plan == "nbody-fast") {
        return [=, &queue] { gravitate(queue, static_cast<Body *>(first), static_cast<float *>(output), n); };
    }
    throw std::invalid_argument("there is no plan " + plan);
}

int main(int argc, char **argv) {
    sycl::queue queue(sycl::cpu_selector_v, sycl::property::queue::in_order());
    size_t n = std::stoull(argv[2]), output_bytes = std::stoull(argv[3]);
    void *output = sycl::aligned_alloc_shared(64, output_bytes, queue), *first = nullptr, *last = nullptr;
    memset(output, 0xff, output_bytes);
    for (int at = 4; at < argc; at++) {
        size_t bytes = std::stoull(argv[at]);
        last = sycl::aligned_alloc_shared(64, bytes, queue);
        if (fread(last, bytes, 1, stdin) != 1) return 1;
        if (!first) first = last;
    }
    auto launch = choose(queue, argv[1], n, first, last, output);
    for (uint64_t calls; fread(&calls, sizeof calls, 1, stdin) == 1; fflush(stdout)) {
        if (calls == 0) {
            fwrite(output, output_bytes, 1, stdout);
            continue;
        }
        auto start = std::chrono::steady_clock::now();
        for (uint64_t done = 0; done < calls; done++) {
            launch();
            queue.wait();
        }
        double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        fwrite(&seconds, sizeof seconds, 1, stdout);
    }
}
