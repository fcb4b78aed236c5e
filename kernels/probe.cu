// A kernel with a known answer, which uses the arithmetic and the collectives that the others need.

#include "samples.cuh"

struct Probe {
    u64 seed;
    u64* answer;
};

KERNEL probe(const Probe job) {
    u64 bits = word(job.seed, blockIdx.x * blockDim.x + threadIdx.x);
    double x = (double)(bits >> 11) * ROUNDOFF + 0.5;
    // The rounding errors of a product, in both precisions, tell fused from unfused.
    double wide = fma(x, x, -(x * x)) + ROUNDOFF * sqrt(x) / (x + 1.0);
    float y = (float)x, narrow = fmaf(y, y, -(y * y));
    u32 next = 0;
    u64 place = number(bits % 2 == 1, next);
    u64 own = (u64)__double_as_longlong(wide) ^ (u64)__double_as_longlong((double)narrow);
    u64 sum = block_sum(own * (2 * place + 1));
    if (threadIdx.x == 0) atomicAdd(job.answer, sum);
}
