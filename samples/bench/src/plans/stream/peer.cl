#define SCALAR 0.4
#define IN global const double *restrict
#define OUT global double *restrict

kernel void run_copy(IN a, OUT out, int n) {
    size_t i = get_global_id(0);
    out[i] = a[i];
}

kernel void run_mul(IN a, OUT out, int n) {
    size_t i = get_global_id(0);
    out[i] = SCALAR * a[i];
}

kernel void run_add(IN a, IN b, OUT out, int n) {
    size_t i = get_global_id(0);
    out[i] = a[i] + b[i];
}

kernel void run_triad(IN a, IN b, OUT out, int n) {
    size_t i = get_global_id(0);
    out[i] = a[i] + SCALAR * b[i];
}
