task void stencil(const uniform float old[], uniform float out[], uniform int n) {
    uniform int z = taskIndex + 1, plane = n * n;
    for (uniform int y = 1; y < n - 1; y++) {
        uniform int row = z * plane + y * n;
        foreach (i = row + 1 ... row + n - 1) {
            float around = old[i - 1] + old[i + 1] + old[i - n] + old[i + n] + old[i - plane] + old[i + plane];
            out[i] = 0.4f * old[i] + 0.1f * around;
        }
    }
}

export void run_stencil(const uniform float old[], uniform float out[], uniform int n) {
    launch[n - 2] stencil(old, out, n);
}
