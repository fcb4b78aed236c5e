// Bounds a network over a block's cells in float32: a plane and one lumped remainder for each value,
// which back-substitution tightens. docs/soundness.md derives the allowances for rounding.
#pragma once

#include "tile.cuh"

// An open neuron is tightened if its remainder exceeds this many times its slopes, in a box and in a scene.
constexpr float LOOSE_IN_BOX = 0.02f, LOOSE_IN_SCENE = 1.5f;
// With more of those in one stage, the cell is too large for that to help.
constexpr u32 MOST_TARGETS = 128;

// The layers from `start` to `end`, which do not read each other.
struct Layers {
    u32 start, end;
};

// Adds the biases and the errors to a layer's products.
INLINE void finish_sums(const Slot& slot, const Layer& layer) {
    const Program& program = slot.job.program;
    u32 live = 0;
    FOR_WARP(read, layer.reads()) live += slot.size(layer.read_start + read) != 0;
    live = warp_sum(live);
    float forward = (live + 4) * SINGLE_ROUNDOFF, back = (slot.columns() + 8) * SINGLE_ROUNDOFF;
    FOR_WARP(output, layer.outputs) {
        u32 column = layer.first + output;
        float bias = program.bias[column], stated = program.error[column], lump = slot.remainder(column);
        float error = fmaf(slot.size(column) + fabsf(bias) + stated, forward, fmaf(lump, back, stated));
        // A sum of nothing stays exactly 0, which decides ties.
        if (live > 0 || bias != 0 || stated > 0) error += TINY;
        slot.centre(column) += bias;
        slot.remainder(column) = lump + error;
        slot.size(column) = fabsf(slot.centre(column)) + slot.swing(column) + slot.remainder(column);
        slot.lines()[column] = {1.0f, error, error, 0.0f};
        if (!(slot.size(column) < LARGEST)) atomicAnd(&slot.summary().is_trusted, 0u);
    }
}

INLINE void activate(const Slot& slot, const Layer& layer, u32 column) {
    const Bound& job = slot.job;
    bool is_curved = layer.curve.shape != NO_CURVE;
    if (!is_curved && !job.program.rectified[column]) return;
    float centre = slot.centre(column), radius = slot.radius(column), low = centre - radius, high = centre + radius;
    if (!is_curved && low >= 0) return;
    bool keeps_slope = job.has_slopes || (is_curved && job.slopes > 0 && layer.curve.is_straight(low, high));
    Band band = is_curved ? layer.curve.band(low, high, !keeps_slope) : relu_band(low, high, !keeps_slope);
    float steepness = fabsf(band.slope), terms = steepness * slot.size(column) + fabsf(band.offset) + band.reach;
    float own = is_curved || high > 0 ? fmaf(terms, 8 * SINGLE_ROUNDOFF, TINY) : 0.0f;
    for (u32 axis = 0; axis < job.slopes; axis++) slot.slope(axis, column) *= band.slope;
    slot.centre(column) = fmaf(band.slope, centre, band.offset);
    slot.remainder(column) = fmaf(steepness, slot.remainder(column), band.reach + own);
    slot.size(column) = terms + own;
    float rounding = fmaf(steepness, slot.lines()[column].penalty, own);
    float within_band = is_curved ? fminf(band.reach, 8 * layer.curve.error(terms + fabsf(centre))) : 0.0f;
    slot.lines()[column] = {band.slope, rounding + band.reach, rounding + within_band, 0.0f};
    if (!(terms < LARGEST)) atomicAnd(&slot.summary().is_trusted, 0u);
}

// Lists the columns of a stage that are worth tightening.
INLINE void choose_targets(const Slot& slot, Layers stage) {
    const Program& program = slot.job.program;
    bool is_last = stage.end == program.layer_count;
    float loose = slot.job.scene.sources ? LOOSE_IN_SCENE : LOOSE_IN_BOX;
    u32 count = 0;
    for (u32 index = stage.start; index < stage.end; index++) {
        const Layer& layer = program.layers[index];
        for (u32 base = 0; base < layer.outputs; base += WARP) {
            u32 output = base + threadIdx.x % WARP, column = layer.first + output;
            bool is_wanted = output < layer.outputs;
            if (is_wanted) {
                float centre = slot.centre(column), radius = slot.radius(column);
                bool is_curved = layer.curve.shape != NO_CURVE;
                bool bends = is_curved ? !layer.curve.is_straight(centre - radius, centre + radius)
                                       : (is_last || program.rectified[column]) && fabsf(centre) <= radius;
                // A small curved layer most likely ends the network.
                bool is_head = is_last || (is_curved && layer.outputs <= ROWS);
                is_wanted = bends && slot.remainder(column) > (is_head ? 0.0f : loose * slot.swing(column));
            }
            u32 place = number_in_warp(is_wanted, count);
            if (is_wanted) slot.targets()[place] = column;
        }
    }
    bool helps = slot.summary().is_trusted && (is_last || count <= MOST_TARGETS);
    if (is_first_lane()) slot.summary().targets = helps ? count : 0;
    __syncwarp();
}

// Gives each row a factor of 1 for its target, from the target `first` on.
INLINE void aim(const Slot& slot, u32 first, u32 columns) {
    for (u32 group = 0; group < slot.job.back_groups; group++)
        FOR_WARP(column, columns) slot.factors(group)[column] = {};
    __syncwarp();
    FOR_WARP(row, ROWS * slot.job.back_groups)
        if (first + row < slot.summary().targets)
            slot.factors(row / ROWS)[slot.targets()[first + row]].rows[row % ROWS] = 1;
}

// Takes the remainders of one group's targets from their factors, where that is closer.
INLINE void settle(const Slot& slot, u32 group, u32 first, u32 columns, bool is_last) {
    float errors[ROWS] = {}, own = 0;
    FOR_WARP(column, columns) {
        Group factors = slot.factors(group)[column];
        float penalty = slot.lines()[column].penalty;
#pragma unroll
        for (u32 row = 0; row < ROWS; row++) errors[row] = fmaf(fabsf(factors.rows[row]), penalty, errors[row]);
    }
    u32 lane = threadIdx.x % WARP;
#pragma unroll
    for (u32 row = 0; row < ROWS; row++) {
        float error = warp_sum(errors[row]);
        if (lane == row) own = fmaf(error, (columns + 16) * SINGLE_ROUNDOFF, error);
    }
    bool is_open = lane < ROWS && first + lane < slot.summary().targets;
    if (is_open) {
        u32 column = slot.targets()[first + lane];
        if (slot.job.is_affine && own < slot.remainder(column)) slot.remainder(column) = own;
        is_open = is_last && fabsf(slot.centre(column)) <= slot.radius(column);
    }
    u32 open = __ballot_sync(ALL_LANES, is_open);
    FOR_WARP(column, open != 0 ? columns : 0) {
        Group factors = slot.factors(group)[column];
        float exposure = 0;
#pragma unroll
        for (u32 row = 0; row < ROWS; row++) exposure += open >> row & 1 ? fabsf(factors.rows[row]) : 0.0f;
        slot.lines()[column].exposure += exposure;
    }
    __syncwarp();
}

INLINE void tighten(const Bound& job, Stage& shared, Layers stage, u32 slots) {
    const Layer* layers = job.program.layers;
    FOR_SLOTS(index, slots) choose_targets(Slot(job, index), stage);
    __syncthreads();
    u32 most = 0, columns = layers[stage.end - 1].first + layers[stage.end - 1].outputs;
    for (u32 index = 0; index < slots; index++) most = greater(most, Slot(job, index).summary().targets);
    for (u32 first = 0; first < most; first += ROWS * job.back_groups) {
        FOR_SLOTS(index, slots) aim(Slot(job, index), first, columns);
        for (u32 index = stage.end; index-- > 0;) {
            const Layer& layer = layers[index];
            Product product = {job.transposed + job.transposed_starts[index], (layer.reads() + 7) / 8 * 8,
                               layer.first, layer.outputs, layer.read_start, layer.reads()};
            multiply<false>(job, shared, product, slots);
        }
        __syncthreads();
        FOR_SLOTS(index, slots) {
            Slot slot(job, index);
            for (u32 group = 0; group < job.back_groups && first + ROWS * group < slot.summary().targets; group++)
                settle(slot, group, first + ROWS * group, columns, stage.end == job.program.layer_count);
        }
    }
}

// Runs every layer from the coordinates' values and lines.
INLINE void propagate(const Bound& job, Stage& shared, u32 slots) {
    const Program& program = job.program;
    const Layer* layers = program.layers;
    for (Layers stage = {0, 0}; stage.end < program.layer_count; stage.start = stage.end) {
        for (; stage.end < program.layer_count && layers[stage.end].read_end <= layers[stage.start].first; stage.end++) {
            const Layer& layer = layers[stage.end];
            Product product = {program.weights + layer.weights, (u32)layer.stride, layer.read_start,
                               layer.reads(), layer.first, layer.outputs};
            multiply<true>(job, shared, product, slots);
        }
        __syncthreads();
        FOR_SLOTS(index, slots) {
            for (u32 at = stage.start; at < stage.end; at++) finish_sums(Slot(job, index), layers[at]);
            __syncwarp();
        }
        bool is_last = stage.end == program.layer_count;
        if (is_last || (job.is_affine && stage.start > 0)) tighten(job, shared, stage, slots);
        FOR_SLOTS(index, slots)
            for (u32 at = stage.start; at < stage.end; at++)
                FOR_WARP(output, layers[at].outputs) activate(Slot(job, index), layers[at], layers[at].first + output);
    }
    __syncthreads();
}
