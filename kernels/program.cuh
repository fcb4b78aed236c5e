// A compiled network and formula, as the engine's backend/cuda/image.rs lays them out.
#pragma once

#include "curve.cuh"

// It reads the columns from `read_start` to `read_end`, and writes `outputs` columns from `first`.
struct Layer {
    u32 read_start, read_end, first, outputs;
    // Where its weights start. Each column read has `stride` of them, a multiple of 8.
    u64 weights, stride;
    Curve<float> curve;
    Curve<double> precise_curve;

    INLINE u32 reads() const { return read_end - read_start; }
};

// Shares the outputs of layers out among a block's workers. Layers that do not read each other, as
// the parts of a convolution do not, go to different workers with no barrier between them.
struct Turns {
    u32 workers, worker;
    // The columns that every thread sees, and the worker whose turn is next.
    u32 visible, next;

    // The first of a layer's `count` tasks for this worker. Every `workers`th after it is its own too.
    INLINE u32 first_task(const Layer& layer, u32 count) {
        if (layer.read_end > visible) {
            __syncthreads();
            visible = layer.first;
        }
        u32 task = (worker + workers - next) % workers;
        next = (next + count) % workers;
        return task;
    }
};

enum Kind : u32 { ATOM, ALL, ANY };

// The formula as a tree. The root is node 0, and a node's parts are consecutive and come after it.
struct Node {
    Kind kind;
    // An atom's comparison, or the first part.
    u32 first;
    u32 parts, parent;
};

// A formula as jumps, which end at `HOLDS` or `FAILS`.
struct Branch {
    u32 comparison, if_true, if_false;
};
constexpr u32 HOLDS = 0xffffffffu, FAILS = 0xfffffffeu;

enum Truth : u32 { NO, YES, OPEN };

// The first `dimension` columns are coordinates, and the last `comparisons` are comparisons.
struct Program {
    u64 dimension, columns, comparisons, layer_count, node_count;
    const Layer* layers;
    const float* weights;
    // One of each for every column.
    const float* bias;
    const float* error;
    const u8* rectified;
    // One for every comparison.
    const u8* strict;
    const Node* nodes;
    const Branch* branches;
    // The first branch of the formula, and then that of each of a drive's moves.
    const u32* starts;

    INLINE u32 first_comparison() const { return columns - comparisons; }

    // A comparison's truth for values from `low` to `high`. It is open if they are not numbers.
    template <class T> INLINE Truth compare(u32 comparison, T low, T high) const {
        if (strict[comparison]) return low > 0 ? YES : high <= 0 ? NO : OPEN;
        return low >= 0 ? YES : high < 0 ? NO : OPEN;
    }

    // There is no negation, so the formula is decided if it is the same with all open comparisons
    // false and with all of them true.
    template <class Atom> INLINE Truth truth(u32 formula, Atom atom) const {
        bool met_open = false;
        auto holds = [&](bool if_open) {
            u32 at = starts[formula];
            while (at < FAILS) {
                Branch branch = branches[at];
                Truth own = atom(branch.comparison);
                met_open |= own == OPEN;
                at = (own == OPEN ? if_open : own == YES) ? branch.if_true : branch.if_false;
            }
            return at == HOLDS;
        };
        if (holds(false)) return YES;
        return met_open && holds(true) ? OPEN : NO;
    }
};
