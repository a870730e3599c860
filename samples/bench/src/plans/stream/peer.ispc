#define SCALAR 0.4d
#define RUN 16384
#define EACH foreach (i = taskIndex * RUN ... (taskIndex + 1) * RUN)

typedef const uniform double *uniform In;
typedef uniform double *uniform Out;

task void copy(In a, Out out) { EACH out[i] = a[i]; }
task void mul(In a, Out out) { EACH out[i] = SCALAR * a[i]; }
task void add(In a, In b, Out out) { EACH out[i] = a[i] + b[i]; }
task void triad(In a, In b, Out out) { EACH out[i] = a[i] + SCALAR * b[i]; }

export void run_copy(In a, Out out, uniform int n) { launch[n / RUN] copy(a, out); }
export void run_mul(In a, Out out, uniform int n) { launch[n / RUN] mul(a, out); }
export void run_add(In a, In b, Out out, uniform int n) { launch[n / RUN] add(a, b, out); }
export void run_triad(In a, In b, Out out, uniform int n) { launch[n / RUN] triad(a, b, out); }
