// What ISPC's `launch` and `sync` call. OpenMP's threads take the tasks one at a time.

#include <omp.h>
#include <stdint.h>
#include <stdlib.h>

typedef void Task(void *arguments, int thread, int threads, int task, int tasks,
                  int x, int y, int z, int width, int height, int depth);

// A function's handle is its list of blocks, which are linked through their first word.
void *ISPCAlloc(void **handle, int64_t size, int32_t align) {
    size_t gap = align > 64 ? align : 64;
    void **block = aligned_alloc(gap, (size / gap + 2) * gap);
    if (!block) abort();
    *block = *handle;
    *handle = block;
    return (char *)block + gap;
}

void ISPCLaunch(void **handle, Task *task, void *arguments, int width, int height, int depth) {
    int tasks = width * height * depth;
#pragma omp parallel
    {
        int thread = omp_get_thread_num(), threads = omp_get_num_threads();
#pragma omp for schedule(dynamic) nowait
        for (int at = 0; at < tasks; at++) {
            task(arguments, thread, threads, at, tasks,
                 at % width, at / width % height, at / width / height, width, height, depth);
        }
    }
}

void ISPCSync(void *handle) {
    while (handle) {
        void *next = *(void **)handle;
        free(handle);
        handle = next;
    }
}
