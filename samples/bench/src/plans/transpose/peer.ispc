#define TILE 32

task void band(const uniform float from[], uniform float to[], uniform int n) {
    uniform int left = taskIndex * TILE;
    uniform float tile[TILE * TILE];
    for (uniform int top = 0; top < n; top += TILE) {
        for (uniform int r = 0; r < TILE; r++) {
            foreach (c = 0 ... TILE) tile[r * TILE + c] = from[(top + r) * n + left + c];
        }
        for (uniform int c = 0; c < TILE; c++) {
            foreach (r = 0 ... TILE) to[(left + c) * n + top + r] = tile[r * TILE + c];
        }
    }
}

export void run_transpose(const uniform float from[], uniform float to[], uniform int n) {
    launch[n / TILE] band(from, to, n);
}
