// The time steps of `tercet-samples nbody`: the same four launches, and one scalar loop per body.
// Neither tiles through shared memory. The disc differs, but the work does not depend on it.

#include <cmath>
#include <random>

#include "common.cuh"

constexpr float SOFTENING_SQUARED = 0.0625f;
constexpr float DT = 0.04f;

// A body is its position, with its mass in `w`.
__global__ void gravitate(unsigned count, const float4 *__restrict__ bodies,
                          float3 *__restrict__ accelerations) {
    size_t i = item();
    if (i >= count) return;
    float4 body = bodies[i];
    float3 sum = {0, 0, 0};
    for (unsigned j = 0; j < count; j++) {
        float4 other = bodies[j];
        float x = other.x - body.x, y = other.y - body.y, z = other.z - body.z;
        float inverse = 1.0f / sqrtf(x * x + y * y + z * z + SOFTENING_SQUARED);
        float pull = other.w * inverse * inverse * inverse;
        sum = {sum.x + x * pull, sum.y + y * pull, sum.z + z * pull};
    }
    accelerations[i] = sum;
}

// A kick for velocities, and a drift for bodies.
template <class T>
__global__ void advance(unsigned count, float dt, const float3 *__restrict__ rates,
                        T *__restrict__ values) {
    if (size_t i = item(); i < count) {
        values[i].x += rates[i].x * dt;
        values[i].y += rates[i].y * dt;
        values[i].z += rates[i].z * dt;
    }
}

// Checks the accelerations of evenly spaced bodies against sums in double precision.
static void verify(const std::vector<float4> &bodies, const std::vector<float3> &accelerations) {
    for (size_t i = 0; i < bodies.size(); i += bodies.size() / 256 + 1) {
        double ax = 0, ay = 0, az = 0, magnitude = 0;
        for (float4 other : bodies) {
            double x = other.x - bodies[i].x, y = other.y - bodies[i].y, z = other.z - bodies[i].z;
            double squared = x * x + y * y + z * z;
            double pull = other.w / std::pow(squared + SOFTENING_SQUARED, 1.5);
            ax += pull * x, ay += pull * y, az += pull * z;
            magnitude += pull * std::sqrt(squared);
        }
        float3 found = accelerations[i];
        double error = std::hypot(found.x - ax, found.y - ay, found.z - az);
        if (!(magnitude > 0 && error <= 2e-4 * magnitude)) fail("an acceleration is wrong");
    }
}

int main(int argc, char **argv) {
    if (argc != 3) fail("usage: nbody BODIES STEPS");
    size_t count = count_from(argv[1]), steps = count_from(argv[2]);
    if (count < 2 || count > 0xffffffff) fail("expected from 2 to 4294967295 bodies");
    std::mt19937 random(1);
    std::normal_distribution<float> normal;
    std::vector<float4> disc(count);
    for (float4 &body : disc) {
        body = {normal(random), normal(random), 0.05f * normal(random), 1.0f / count};
    }
    std::vector<float3> zeros(count);
    float4 *bodies = upload(disc);
    float3 *velocities = upload(zeros), *accelerations = upload(zeros);

    unsigned blocks = blocks_for(count);
    auto step = [&] {
        advance<<<blocks, BLOCK>>>(count, DT / 2, accelerations, velocities);
        advance<<<blocks, BLOCK>>>(count, DT, velocities, bodies);
        gravitate<<<blocks, BLOCK>>>(count, bodies, accelerations);
        advance<<<blocks, BLOCK>>>(count, DT / 2, accelerations, velocities);
    };
    // This loads the kernels.
    seconds(step);
    double time = seconds([&] {
        for (size_t done = 0; done < steps; done++) step();
    });
    verify(download(bodies, count), download(accelerations, count));
    printf("rate    %.3f G interactions/s\n", double(count) * count * steps / time / 1e9);
}
