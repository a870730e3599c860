#define LIMIT 256

task void mandelbrot(uniform int out[], uniform int n) {
    uniform int row = taskIndex;
    uniform float pitch = 2.5f / n;
    uniform float cy = row * pitch - 1.25f;
    foreach (column = 0 ... n) {
        float cx = column * pitch - 2.0f, x = 0, y = 0;
        int steps = 0;
        for (; steps < LIMIT; steps++) {
            if (x * x + y * y > 4.0f) break;
            // A lane that has left never reads its point again, so it need not keep it.
            unmasked {
                float next = x * x - y * y + cx;
                y = 2.0f * x * y + cy;
                x = next;
            }
        }
        out[row * n + column] = steps;
    }
}

export void run_mandelbrot(uniform int out[], uniform int n) { launch[n] mandelbrot(out, n); }
