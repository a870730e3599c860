#define RUN 64

task void number(uniform int out[]) {
    foreach (i = taskIndex * RUN ... (taskIndex + 1) * RUN) out[i] = i;
}

export void run_launch(uniform int out[], uniform int n) { launch[n / RUN] number(out); }
