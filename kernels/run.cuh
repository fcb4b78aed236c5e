// Runs a tile of samples in float32.
#pragma once

#include "samples.cuh"

// A block runs this many samples at once, and each column holds one value for each of them.
constexpr u32 SCREEN_TILE = 4 * WARP;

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
            add_run(sums, job.program.weights + first, layer.stride, values + start * WARP + lane,
                    lesser(RUN, layer.read_end - start));
        }
#pragma unroll
        for (u32 j = 0; j < 8; j++) {
            if (left + j >= layer.outputs) continue;
            u32 column = layer.first + left + j;
            float bias = job.program.bias[column], slope = job.program.rectified[column] ? 0.0f : 1.0f;
            // A product, unlike a maximum, keeps an overflow visible.
            auto finish = [&](float sum) { return (sum + bias) * (sum + bias < 0 ? slope : 1.0f); };
            values[column * WARP + lane] = {finish(sums[j][0]), finish(sums[j][1]),
                                            finish(sums[j][2]), finish(sums[j][3])};
        }
        if (layer.curve.shape == NO_CURVE) continue;
        Curve<float> curve = layer.curve;
        auto bend = [&](float z) { return fmaf(z, 0.0f, curve.at(z).value); };
#pragma unroll 1
        for (u32 output = left; output < lesser(left + 8, layer.outputs); output++) {
            float4& own = values[(layer.first + output) * WARP + lane];
            own = {bend(own.x), bend(own.y), bend(own.z), bend(own.w)};
        }
    }
}

// From the coordinates to the comparisons.
INLINE void run(const Samples& job, float4* tile) {
    Turns turns = {blockDim.x / WARP, threadIdx.x / WARP};
    __syncthreads();
    for (u32 index = 0; index < job.program.layer_count; index++)
        run_layer(job, job.program.layers[index], turns, tile);
    __syncthreads();
}

// How far one sample's comparisons may be from the real ones, if its coordinates' radii add `blur`.
// Every gain is positive, so after an overflow that is not finite and nothing is decided.
INLINE float margin_of(const Samples& job, const float* values, float blur) {
    float margin = job.constant + blur;
    for (u32 column = 0; column < job.program.columns; column++)
        margin = fmaf(__ldg(job.gains + column), fabsf(values[column * SCREEN_TILE]), margin);
    return margin;
}

INLINE Truth judge(const Samples& job, u32 formula, const float* values, float margin) {
    return job.program.truth(formula, [&](u32 comparison) {
        float value = values[(job.program.first_comparison() + comparison) * SCREEN_TILE];
        return value > margin ? YES : value < -margin ? NO : OPEN;
    });
}
