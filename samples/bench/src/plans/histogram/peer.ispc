#define BINS 256
#define RUN 16384

// Scalar, since lanes that count would need a gather and a scatter for each byte.
task void count_run(const uniform unsigned int words[], uniform unsigned int partials[]) {
    uniform unsigned int *uniform own = partials + taskIndex * BINS;
    foreach (bin = 0 ... BINS) own[bin] = 0;
    for (uniform int i = taskIndex * RUN; i < (taskIndex + 1) * RUN; i++) {
        uniform unsigned int word = words[i];
        for (uniform int shift = 0; shift < 32; shift += 8) own[word >> shift & 255]++;
    }
}

export void run_histogram(const uniform unsigned int words[], uniform unsigned int counts[],
                          uniform unsigned int partials[], uniform int n) {
    launch[n / RUN] count_run(words, partials);
    sync;
    foreach (bin = 0 ... BINS) {
        unsigned int sum = 0;
        for (uniform int run = 0; run < n / RUN; run++) sum += partials[run * BINS + bin];
        counts[bin] = sum;
    }
}
