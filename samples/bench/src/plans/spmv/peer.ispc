#define RUN 256

typedef const uniform int *uniform Indices;
typedef const uniform float *uniform In;

task void rows(Indices starts, Indices columns, In values, In x, uniform float y[]) {
    foreach (row = taskIndex * RUN ... (taskIndex + 1) * RUN) {
        float sum = 0;
        int end = starts[row + 1];
        for (int at = starts[row]; at < end; at++) sum += values[at] * x[columns[at]];
        y[row] = sum;
    }
}

export void run_spmv(Indices starts, Indices columns, In values, In x, uniform float y[], uniform int n) {
    launch[n / RUN] rows(starts, columns, values, x, y);
}
