kernel void run_stencil(global const float *restrict old, global float *restrict out, int n) {
    size_t plane = (size_t)n * n;
    size_t i = (get_global_id(2) + 1) * plane + (get_global_id(1) + 1) * n + get_global_id(0) + 1;
    float around = old[i - 1] + old[i + 1] + old[i - n] + old[i + n] + old[i - plane] + old[i + plane];
    out[i] = 0.4f * old[i] + 0.1f * around;
}
