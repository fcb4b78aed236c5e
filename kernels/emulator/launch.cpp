// Runs the kernels on the CPU, one block after another. Only tests use it, one launch at a time.

#include "builtins.h"

#include "../module.cu"

template <class Job>
static const char* run_kernel(void (*kernel)(Job), const void* arguments, size_t bytes, bool is_reversed) {
    static Job job;
    static void (*chosen)(Job);
    if (bytes != sizeof job) return "the arguments have the wrong size";
    memcpy(&job, arguments, bytes);
    chosen = kernel;
    fibres::body = [] { chosen(job); };
    for (unsigned block = 0; block < gridDim.x; block++) {
        blockIdx.x = is_reversed ? gridDim.x - 1 - block : block;
        if (!fibres::run_block(is_reversed)) return "threads diverge at a barrier";
    }
    return nullptr;
}

// Returns what went wrong, or null.
extern "C" __attribute__((visibility("default"))) const char*
launch(const char* name, unsigned blocks, unsigned threads, const void* arguments, size_t bytes,
       bool is_reversed) {
    if (blocks == 0 || threads == 0 || threads % WARP != 0 || threads > fibres::MOST)
        return "the grid has a bad shape";
    gridDim.x = blocks;
    blockDim.x = threads;
#define OFFER(kernel) \
    if (strcmp(name, #kernel) == 0) return run_kernel(kernel, arguments, bytes, is_reversed)
    OFFER(bound);
    OFFER(tally);
    OFFER(choose);
    OFFER(split);
    OFFER(survey);
    OFFER(screen_narrow);
    OFFER(screen_wide);
    OFFER(drive);
    OFFER(recheck);
    OFFER(probe);
    return "there is no such kernel";
}
