// What the CUDA C benchmarks share.
#pragma once

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr unsigned BLOCK = 256;

[[noreturn]] inline void fail(const char *message) {
    fprintf(stderr, "error: %s\n", message);
    exit(1);
}

inline void check(cudaError_t code) {
    if (code != cudaSuccess) fail(cudaGetErrorString(code));
}

inline size_t count_from(const char *text) {
    char *end;
    long long count = strtoll(text, &end, 10);
    if (*end || count < 1) fail("expected a whole number above zero");
    return count;
}

inline unsigned blocks_for(size_t items) { return (items + BLOCK - 1) / BLOCK; }

__device__ inline size_t item() { return size_t(blockIdx.x) * blockDim.x + threadIdx.x; }

template <class T> T *upload(const std::vector<T> &host) {
    T *device;
    check(cudaMalloc(&device, host.size() * sizeof(T)));
    check(cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
    return device;
}

template <class T> std::vector<T> download(const T *device, size_t len) {
    std::vector<T> host(len);
    check(cudaMemcpy(host.data(), device, len * sizeof(T), cudaMemcpyDeviceToHost));
    return host;
}

// The samples time the same span: the host's clock, from an idle device to an idle device.
template <class Work> double seconds(Work work) {
    check(cudaDeviceSynchronize());
    auto start = std::chrono::steady_clock::now();
    work();
    check(cudaGetLastError());
    check(cudaDeviceSynchronize());
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}
