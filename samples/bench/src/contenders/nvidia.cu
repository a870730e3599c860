// The library plans in CUB and cuBLAS. worker.rs describes the arguments, the requests and the answers.

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

#include <cub/cub.cuh>
#include <cublas_v2.h>
#include <thrust/iterator/transform_iterator.h>

#define CHECK(call) \
    if (int status = (call)) fprintf(stderr, "%s failed with %d\n", #call, status), exit(1)

struct IsLow { __device__ bool operator()(uint32_t it) const { return it < 1u << 31; } };
struct IsLess { __device__ bool operator()(uint32_t a, uint32_t b) const { return a < b; } };
struct TopByte { __host__ __device__ int operator()(uint32_t it) const { return it >> 24; } };

static void *allocate(size_t bytes) {
    void *memory;
    CHECK(cudaMalloc(&memory, bytes));
    CHECK(cudaMemset(memory, 0xff, bytes));
    return memory;
}

// CUB's first call only says how much scratch memory the others need.
static std::function<void()> with_scratch(std::function<cudaError_t(void *, size_t &)> call) {
    size_t bytes = 0;
    CHECK(call(nullptr, bytes));
    return [=, scratch = allocate(bytes)]() mutable { CHECK(call(scratch, bytes)); };
}

// cuBLAS is column-major, so it is given the operands in reverse. Its default has no TF32.
static std::function<void()> multiply(int n, cudaDataType type, void *a, void *b, void *c) {
    cublasHandle_t handle;
    CHECK(cublasCreate(&handle));
    return [=] {
        float one = 1, zero = 0;
        CHECK(cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b, type, n, a, type, n, &zero,
                           c, CUDA_R_32F, n, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    };
}

static std::function<void()> choose(const std::string &plan, int n, std::vector<void *> inputs, void *output) {
    auto x = static_cast<uint32_t *>(inputs[0]), out = static_cast<uint32_t *>(output);
    if (plan == "gemm") return multiply(n, CUDA_R_32F, inputs[0], inputs[1], output);
    if (plan == "gemm-bf16") return multiply(n, CUDA_R_16BF, inputs[0], inputs[1], output);
    auto count = static_cast<int *>(allocate(sizeof(int)));
    return with_scratch([=](void *scratch, size_t &bytes) {
        if (plan == "sum") return cub::DeviceReduce::Sum(scratch, bytes, (float *)x, (float *)out, n);
        if (plan == "scan") return cub::DeviceScan::InclusiveSum(scratch, bytes, x, out, n);
        if (plan == "filter") return cub::DeviceSelect::If(scratch, bytes, x, out, count, n, IsLow());
        if (plan == "sort") return cub::DeviceRadixSort::SortKeys(scratch, bytes, x, out, n);
        if (plan == "sort-by") return cub::DeviceMergeSort::StableSortKeysCopy(scratch, bytes, x, out, n, IsLess());
        if (plan != "bins") return cudaErrorInvalidValue;
        auto bins = thrust::make_transform_iterator(x, TopByte());
        return cub::DeviceHistogram::HistogramEven(scratch, bytes, bins, (unsigned long long *)out, 257, 0, 256, n);
    });
}

int main(int argc, char **argv) {
    CHECK(cudaSetDevice(atoi(getenv("ORDINAL"))));
    std::vector<char> result(std::stoull(argv[3]));
    std::vector<void *> inputs;
    for (int at = 4; at < argc; at++) {
        std::vector<char> bytes(std::stoull(argv[at]));
        if (fread(bytes.data(), bytes.size(), 1, stdin) != 1) return 1;
        inputs.push_back(allocate(bytes.size()));
        CHECK(cudaMemcpy(inputs.back(), bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
    }
    void *output = allocate(result.size());
    auto call = choose(argv[1], std::stoi(argv[2]), inputs, output);
    for (uint64_t calls; fread(&calls, sizeof calls, 1, stdin) == 1; fflush(stdout)) {
        if (calls == 0) {
            CHECK(cudaMemcpy(result.data(), output, result.size(), cudaMemcpyDeviceToHost));
            fwrite(result.data(), result.size(), 1, stdout);
            continue;
        }
        auto start = std::chrono::steady_clock::now();
        for (uint64_t done = 0; done < calls; done++) {
            call();
            CHECK(cudaStreamSynchronize(0));
        }
        double seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
        fwrite(&seconds, sizeof seconds, 1, stdout);
    }
}
