void run_launch(int *out, int n) {
#pragma omp parallel for schedule(static)
    for (int i = 0; i < n; i++) out[i] = i;
}
