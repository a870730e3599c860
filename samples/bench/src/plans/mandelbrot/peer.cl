#define LIMIT 256

kernel void run_mandelbrot(global uint *restrict out, int n) {
    int column = get_global_id(0), row = get_global_id(1);
    float pitch = 2.5f / n, cx = column * pitch - 2.0f, cy = row * pitch - 1.25f, x = 0, y = 0;
    uint steps = 0;
    for (; steps < LIMIT && x * x + y * y <= 4.0f; steps++) {
        float next = x * x - y * y + cx;
        y = 2.0f * x * y + cy;
        x = next;
    }
    out[row * n + column] = steps;
}
