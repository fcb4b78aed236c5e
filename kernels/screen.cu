// Draws samples of a box or a scene, and calls those that are clear of float32's error.

#include "run.cuh"

// The values stay in shared memory if there are at most this many columns.
constexpr u32 SHARED_COLUMNS = 94;

// Writes a sample's coordinates, and returns what their radii add to the margin.
INLINE float start_sample(const Samples& job, Draw draw, float* values) {
    float blur = 0;
    auto axis_at = [&](u32 axis) { return Affine<0>{job.coordinate(draw, axis), SINGLE_ROUNDOFF}; };
    for (u32 column = 0; column < job.program.dimension; column++) {
        Edges<0> edges = {NONE};
        Affine<0> own = job.scene.sources ? coordinate_of(job.scene, job.scene.sources[column], axis_at, edges)
                                          : Affine<0>{job.coordinate(draw, column)};
        values[column * SCREEN_TILE] = own.centre;
        blur = fmaf(job.reaches[column], own.remainder, blur);
    }
    return blur;
}

// A block has at least one thread for each sample.
INLINE void screen(const Samples& job, float4* tile) {
    float* values = (float*)tile + threadIdx.x;
    bool has_sample = threadIdx.x < SCREEN_TILE;
    for (u32 base = blockIdx.x * SCREEN_TILE; base < job.count; base += gridDim.x * SCREEN_TILE) {
        u32 sample = base + threadIdx.x;
        float blur = has_sample ? start_sample(job, job.draw(sample), values) : 0.0f;
        run(job, tile);
        if (has_sample)
            job.record(sample, sample < job.count ? judge(job, 0, values, margin_of(job, values, blur)) : NO);
    }
}

KERNEL __launch_bounds__(MAX_THREADS, 2) screen_narrow(const Samples job) {
    __shared__ float4 tile[SHARED_COLUMNS * WARP];
    screen(job, tile);
}

KERNEL __launch_bounds__(MAX_THREADS, 2) screen_wide(const Samples job) {
    screen(job, (float4*)job.scratch + blockIdx.x * job.program.columns * WARP);
}
