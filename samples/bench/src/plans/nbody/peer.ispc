#define SOFTENING 0.0625f
#define RUN 64

#ifdef FAST_MATH
#define INVERSE_ROOT(x) rsqrt(x)
#else
#define INVERSE_ROOT(x) (1.0f / sqrt(x))
#endif

struct Body { float x, y, z, mass; };

task void nbody(const uniform Body all[], uniform float out[], uniform int n) {
    foreach (i = taskIndex * RUN ... (taskIndex + 1) * RUN) {
        float px = all[i].x, py = all[i].y, pz = all[i].z, ax = 0, ay = 0, az = 0;
        for (uniform int j = 0; j < n; j++) {
            float x = all[j].x - px, y = all[j].y - py, z = all[j].z - pz;
            float inverse = INVERSE_ROOT(SOFTENING + x * x + y * y + z * z);
            float pull = all[j].mass * inverse * inverse * inverse;
            ax += x * pull;
            ay += y * pull;
            az += z * pull;
        }
        out[3 * i] = ax;
        out[3 * i + 1] = ay;
        out[3 * i + 2] = az;
    }
}

export void run_nbody(const uniform Body all[], uniform float out[], uniform int n) {
    launch[n / RUN] nbody(all, out, n);
}
