#define ROWS 8

typedef const uniform float *uniform In;

task void band(In a, In b, uniform float c[], uniform int n) {
    uniform int first = taskIndex * ROWS * n;
    for (uniform int x = 0; x < n; x += programCount) {
        float sums[ROWS];
        for (uniform int row = 0; row < ROWS; row++) sums[row] = 0;
        In left = a + first, right = b + x;
        for (uniform int k = 0; k < n; k++, left++, right += n) {
            float own = right[programIndex];
            for (uniform int row = 0; row < ROWS; row++) sums[row] += left[row * n] * own;
        }
        for (uniform int row = 0; row < ROWS; row++) c[first + row * n + x + programIndex] = sums[row];
    }
}

export void run_matmul(In a, In b, uniform float c[], uniform int n) {
    launch[n / ROWS] band(a, b, c, n);
}
