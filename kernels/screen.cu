// Runs tiles of samples in float32, and calls those that are clear of its error.

#include "samples.cuh"

// A block runs this many samples at once, and each column holds one value for each of them.
constexpr u32 SCREEN_TILE = 4 * WARP;
// The values stay in shared memory if there are at most this many columns.
constexpr u32 SHARED_COLUMNS = 94;

// Sums are taken in runs of this many columns. Being shallow, they leave fewer samples in doubt.
constexpr u32 RUN = 32;

// Adds one run of columns to the sums of eight outputs for four samples.
INLINE void add_run(float (&sums)[8][4], const float* weights, u32 stride, const float4* inputs,
                    u32 columns) {
    float run[8][4] = {};
#pragma unroll 2
    for (u32 column = 0; column < columns; column++, weights += stride, inputs += WARP) {
        float4 a = __ldg((const float4*)weights), b = __ldg((const float4*)weights + 1), x = *inputs;
        float weight[8] = {a.x, a.y, a.z, a.w, b.x, b.y, b.z, b.w};
        float input[4] = {x.x, x.y, x.z, x.w};
#pragma unroll
        for (u32 j = 0; j < 8; j++)
#pragma unroll
            for (u32 i = 0; i < 4; i++) run[j][i] = fmaf(weight[j], input[i], run[j][i]);
    }
#pragma unroll
    for (u32 j = 0; j < 8; j++)
#pragma unroll
        for (u32 i = 0; i < 4; i++) sums[j][i] += run[j][i];
}

// Each warp takes eight outputs, whose weights it reads as one, and each thread four samples.
INLINE void run_layer(const Samples& job, const Layer& layer, Turns& turns, float4* values) {
    u32 lane = threadIdx.x % WARP, first_task = turns.first_task(layer, layer.stride / 8);
    for (u32 left = first_task * 8; left < layer.outputs; left += turns.workers * 8) {
        float sums[8][4] = {};
        for (u32 start = layer.read_start; start < layer.read_end; start += RUN) {
            u64 first = layer.weights + (start - layer.read_start) * layer.stride + left;
            add_run(sums, job.weights + first, layer.stride, values + start * WARP + lane,
                    lesser(RUN, layer.read_end - start));
        }
#pragma unroll
        for (u32 j = 0; j < 8; j++) {
            if (left + j >= layer.outputs) continue;
            u32 column = layer.first + left + j;
            float bias = job.bias[column], slope = job.program.rectified[column] ? 0.0f : 1.0f;
            // A product, unlike a maximum, keeps an overflow visible.
            auto finish = [&](float sum) { return (sum + bias) * (sum + bias < 0 ? slope : 1.0f); };
            values[column * WARP + lane] = {finish(sums[j][0]), finish(sums[j][1]),
                                            finish(sums[j][2]), finish(sums[j][3])};
        }
        if (layer.curve.shape == NO_CURVE) continue;
        Curve curve = layer.curve;
        auto bend = [&](float z) { return fmaf(z, 0.0f, curve.at(z).value); };
#pragma unroll 1
        for (u32 output = left; output < lesser(left + 8, layer.outputs); output++) {
            float4& own = values[(layer.first + output) * WARP + lane];
            own = {bend(own.x), bend(own.y), bend(own.z), bend(own.w)};
        }
    }
}

// Every gain is positive, so after an overflow the margin is not finite and nothing is decided.
INLINE Truth judge(const Samples& job, const float* values) {
    float margin = (float)job.constant;
    for (u32 column = 0; column < job.program.columns; column++)
        margin = fmaf(__ldg(job.gains + column), fabsf(values[column * SCREEN_TILE]), margin);
    return job.program.truth([&](u32 comparison) {
        float value = values[(job.program.first_comparison() + comparison) * SCREEN_TILE];
        return value > margin ? YES : value < -margin ? NO : OPEN;
    });
}

INLINE void screen(const Samples& job, float4* tile) {
    float* values = (float*)tile;
    u32 violating = 0;
    for (u32 base = blockIdx.x * SCREEN_TILE; base < job.count; base += gridDim.x * SCREEN_TILE) {
        FOR_BLOCK(sample, SCREEN_TILE) {
            Draw draw = job.draw(base + sample);
            for (u32 axis = 0; axis < job.program.dimension; axis++)
                values[axis * SCREEN_TILE + sample] = (float)job.coordinate(draw, axis);
        }
        Turns turns = {blockDim.x / WARP, threadIdx.x / WARP};
        for (u32 index = 0; index < job.program.layer_count; index++)
            run_layer(job, job.program.layers[index], turns, tile);
        __syncthreads();
        FOR_BLOCK(sample, SCREEN_TILE) {
            Truth truth = base + sample < job.count ? judge(job, values + sample) : NO;
            if (truth == OPEN) job.unsure[atomicAdd(&job.counts->unsure, 1u)] = base + sample;
            u32 bits = __ballot_sync(ALL_LANES, truth == YES);
            if (sample % WARP == 0) {
                job.violations[(base + sample) / WARP] = bits;
                violating += __popc(bits);
            }
        }
        __syncthreads();
    }
    if (violating != 0) atomicAdd(&job.counts->violating, violating);
}

KERNEL __launch_bounds__(MAX_THREADS, 2) screen_narrow(const Samples job) {
    __shared__ float4 tile[SHARED_COLUMNS * WARP];
    screen(job, tile);
}

KERNEL __launch_bounds__(MAX_THREADS, 2) screen_wide(const Samples job) {
    screen(job, (float4*)job.scratch + blockIdx.x * job.program.columns * WARP);
}
