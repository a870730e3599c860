constexpr unsigned LIMIT = 256;

extern "C" __global__ void run_mandelbrot(unsigned *__restrict__ out, int n) {
    int column = blockIdx.x * blockDim.x + threadIdx.x, row = blockIdx.y * blockDim.y + threadIdx.y;
    if (column >= n || row >= n) return;
    float pitch = 2.5f / n, cx = column * pitch - 2.0f, cy = row * pitch - 1.25f, x = 0, y = 0;
    unsigned steps = 0;
    for (; steps < LIMIT && x * x + y * y <= 4.0f; steps++) {
        float next = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next;
    }
    out[row * n + column] = steps;
}
