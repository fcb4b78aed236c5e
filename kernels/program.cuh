// A compiled network and formula, as the engine's backend/cuda/image.rs lays them out.
#pragma once

#include "curve.cuh"

// Exceeds anything lost to underflow. Its product with any weight other than 0 is a normal number.
constexpr double TINY = 1e-120;

// It reads the columns from `read_start` to `read_end`, and writes `outputs` columns from `first`.
struct Layer {
    u32 read_start, read_end, first, outputs;
    // Where its weights start. Each column read has `stride` of them, a multiple of 8.
    u64 weights, stride;
    // Times the magnitudes of a sum's terms, this covers its rounding and the weights' own error.
    double rounding;
    Curve curve;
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

// The formula as jumps, from the last branch to `HOLDS` or `FAILS`.
struct Branch {
    u32 comparison, if_true, if_false;
};
constexpr u32 HOLDS = 0xffffffffu, FAILS = 0xfffffffeu;

enum Truth : u32 { NO, YES, OPEN };

// The first `dimension` columns are coordinates, and the last `comparisons` are comparisons.
struct Program {
    u64 dimension, columns, comparisons, layer_count, node_count, branch_count;
    const Layer* layers;
    const double* weights;
    // One of each for every column.
    const double* bias;
    const double* error;
    const u8* rectified;
    // One for every comparison.
    const u8* strict;
    const Node* nodes;
    const Branch* branches;
    // For each axis, a guide to how much halving it helps.
    const double* influences;

    INLINE u32 first_comparison() const { return columns - comparisons; }

    // A comparison's truth for values from `low` to `high`. It is open if they are not numbers.
    INLINE Truth compare(u32 comparison, double low, double high) const {
        if (strict[comparison]) return low > 0 ? YES : high <= 0 ? NO : OPEN;
        return low >= 0 ? YES : high < 0 ? NO : OPEN;
    }

    // There is no negation, so the formula is decided if it is the same with all open comparisons
    // false and with all of them true.
    template <class Atom> INLINE Truth truth(Atom atom) const {
        bool met_open = false;
        auto holds = [&](bool if_open) {
            u32 at = branch_count - 1;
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
