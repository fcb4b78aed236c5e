// Turns a box's bounds into the share of it that violates, and scores the axes to halve it along,
// as the engine's backend/cpu/boxes/assess.rs does.
#pragma once

#include "propagate.cuh"
#include "uniform_sum.cuh"

// With more open parts than this, they are not compared in pairs.
constexpr u32 MAX_PAIRED = 12;

struct Assessment {
    // For each axis.
    double *factors, *inverses;
    // For each comparison: its truth, whether the result depends on it, and its chance.
    Truth* truths;
    u32* matters;
    Chance* chances;
    // The same for each node. A node is kept if it is open and no sibling replaces it.
    Truth* node_truths;
    u32* is_kept;
    Chance* node_chances;
};

// The formula's truth throughout the box.
INLINE Truth decide(const Assessment& it, const Zonotope& zonotope, const Program& program,
                    bool is_bounded) {
    FOR_BLOCK(index, program.comparisons) {
        u32 column = program.first_comparison() + index;
        Truth truth = OPEN;
        if (is_bounded) {
            double centre = zonotope.centre[column], radius = zonotope.radius(column);
            truth = program.compare(index, centre - radius, centre + radius);
        }
        it.truths[index] = truth;
        it.matters[index] = truth == OPEN;
    }
    __syncthreads();
    for (u32 index = threadIdx.x == 0 ? program.node_count : 0; index-- > 0;) {
        Node node = program.nodes[index];
        Truth decisive = node.kind == ALL ? NO : YES;
        Truth truth = node.kind == ATOM ? it.truths[node.first] : node.kind == ALL ? YES : NO;
        for (u32 part = 0; part < node.parts && truth != decisive; part++) {
            Truth own = it.node_truths[node.first + part];
            if (own == decisive || own == OPEN) truth = own;
        }
        it.node_truths[index] = truth;
    }
    __syncthreads();
    return it.node_truths[0];
}

// Whether one column is above another throughout the box.
INLINE bool exceeds(const Zonotope& zonotope, u32 a, u32 b) {
    double variation = 0;
    for (u32 row = 0; row < zonotope.rows; row++) {
        variation += fabs(zonotope.at(row, a) - zonotope.at(row, b));
    }
    double remainder = zonotope.remainder[a] + zonotope.remainder[b] +
                       zonotope.allowance(a) + zonotope.allowance(b);
    return zonotope.centre[a] - zonotope.centre[b] > variation + remainder;
}

// Of two sibling comparisons where one is the larger throughout, only one matters. That order has
// no cycles, so all that are replaced can go at once.
INLINE bool is_replaced(const Assessment& it, const Zonotope& zonotope, const Program& program, u32 index) {
    Node node = program.nodes[index], parent = program.nodes[node.parent];
    if (index == 0 || node.kind != ATOM) return false;
    u32 open = 0, end = parent.first + parent.parts;
    for (u32 part = parent.first; part < end; part++) open += it.node_truths[part] == OPEN;
    for (u32 part = parent.first; part < end && open <= MAX_PAIRED; part++) {
        Node sibling = program.nodes[part];
        if (part == index || sibling.kind != ATOM || it.node_truths[part] != OPEN) continue;
        u32 own = program.first_comparison() + node.first;
        u32 other = program.first_comparison() + sibling.first;
        if (exceeds(zonotope, parent.kind == ALL ? own : other, parent.kind == ALL ? other : own))
            return true;
    }
    return false;
}

INLINE void find_what_matters(const Assessment& it, const Zonotope& zonotope, const Program& program,
                              bool is_affine) {
    FOR_BLOCK(index, program.comparisons) {
        it.matters[index] = false;
        it.chances[index] = {0.0, 1.0};
    }
    FOR_BLOCK(index, program.node_count)
        it.is_kept[index] =
            it.node_truths[index] == OPEN && !(is_affine && is_replaced(it, zonotope, program, index));
    __syncthreads();
    FOR_BLOCK(index, program.node_count) {
        if (program.nodes[index].kind != ATOM) continue;
        u32 above = index;
        while (above != 0 && it.is_kept[above]) above = program.nodes[above].parent;
        if (above == 0) atomicOr(&it.matters[program.nodes[index].first], 1u);
    }
    __syncthreads();
}

// A comparison lies between two linear functions, so its chance between two half-spaces'.
INLINE Chance comparison_chance(const Assessment& it, const Zonotope& zonotope, u32 column) {
    double errors = 0;
    FOR_BLOCK(error, zonotope.rows - zonotope.axes) {
        errors += fabs(zonotope.at(zonotope.axes + error, column));
    }
    FOR_BLOCK(axis, zonotope.axes) it.factors[axis] = fabs(zonotope.at(axis, column));
    double reach = block_sum(errors) + zonotope.remainder[column] + zonotope.allowance(column);
    Chance limits = {zonotope.centre[column] - reach, zonotope.centre[column] + reach};
    return uniform_sum(it.factors, it.inverses, zonotope.axes, limits);
}

// The chance of an open formula, from its parts' by Frechet's inequalities. Thread 0 gets it.
INLINE Chance formula_chance(const Assessment& it, const Zonotope& zonotope, const Program& program,
                             bool is_affine) {
    find_what_matters(it, zonotope, program, is_affine);
    for (u32 index = 0; index < program.comparisons; index++) {
        if (!it.matters[index]) continue;
        Chance chance = comparison_chance(it, zonotope, program.first_comparison() + index);
        if (threadIdx.x == 0) it.chances[index] = chance;
    }
    Chance whole = {0.0, 1.0};
    for (u32 index = threadIdx.x == 0 ? program.node_count : 0; index-- > 0;) {
        Node node = program.nodes[index];
        double empty = node.kind == ALL ? 1.0 : 0.0;
        whole = node.kind == ATOM ? it.chances[node.first] : Chance{empty, empty};
        for (u32 part = node.first; part < node.first + node.parts; part++) {
            if (!it.is_kept[part]) continue;
            Chance own = it.node_chances[part];
            if (node.kind == ALL)
                whole = {fmax(whole.low + own.low - 1.0 - 2.0 * ROUNDOFF, 0.0),
                         fmin(whole.high, own.high)};
            else
                whole = {fmax(whole.low, own.low), fmin(whole.high + own.high + 2.0 * ROUNDOFF, 1.0)};
        }
        it.node_chances[index] = whole;
    }
    return whole;
}

// Shares out what is undecided: an open ReLU's error goes to the axes that its input varies along,
// and what no error explains to those that the comparisons vary along. Replaces the swings of those
// columns with their blame for each unit of variation.
INLINE void assign_blame(const Assessment& it, const Zonotope& zonotope, const Program& program,
                         bool whole_boxes) {
    u32 errors = zonotope.rows - zonotope.axes, first = program.first_comparison(), open = 0;
    for (u32 index = 0; index < program.comparisons; index++) open += it.matters[index];
    double weight = whole_boxes ? 1.0 : open > 1 ? 0.1 : 1e-3;
    FOR_BLOCK(item, errors + program.comparisons) {
        u32 column = item < errors ? zonotope.sources[item] : first + item - errors;
        double total = 0, blame = 0;
        for (u32 axis = 0; axis < zonotope.axes; axis++) total += fabs(zonotope.at(axis, column));
        if (item < errors) {
            for (u32 index = 0; index < program.comparisons; index++)
                if (it.matters[index]) blame += fabs(zonotope.at(zonotope.axes + item, first + index));
        } else if (it.matters[item - errors]) {
            blame = weight * total + zonotope.remainder[column];
        }
        zonotope.variation[column] = total > 0 ? fmin(blame / total, LARGEST) : 0.0;
    }
    __syncthreads();
}

// The weighted width stays in, too small to do more than break ties.
INLINE double blame_of_axis(const Zonotope& zonotope, const Program& program, u32 axis) {
    double score = 1e-30 * zonotope.reach[axis] * program.influences[axis];
    for (u32 error = 0; error < zonotope.rows - zonotope.axes; error++) {
        u32 column = zonotope.sources[error];
        score = fma(zonotope.variation[column], fabs(zonotope.at(axis, column)), score);
    }
    for (u32 column = program.first_comparison(); column < program.columns; column++)
        score = fma(zonotope.variation[column], fabs(zonotope.at(axis, column)), score);
    return score;
}
