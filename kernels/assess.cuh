// One warp turns a slot's bounds into the share of its cell that violates, as the engine's
// backend/cpu/combine.rs does.
#pragma once

#include "tile.cuh"

// With more open parts than this, they are not compared in pairs.
constexpr u32 MAX_PAIRED = 12;

// The formula's truth throughout the cell.
INLINE Truth decide(const Slot& slot) {
    const Program& program = slot.job.program;
    FOR_WARP(index, program.comparisons) {
        u32 column = program.first_comparison() + index;
        float centre = slot.centre(column), radius = slot.radius(column);
        Truth truth = slot.summary().is_trusted ? program.compare(index, centre - radius, centre + radius) : OPEN;
        slot.comparisons()[index] = {truth, truth == OPEN, {0.0f, 1.0f}};
    }
    __syncwarp();
    for (u32 index = is_first_lane() ? program.node_count : 0; index-- > 0;) {
        Node node = program.nodes[index];
        Truth decisive = node.kind == ALL ? NO : YES;
        Truth truth = node.kind == ATOM ? slot.comparisons()[node.first].truth : node.kind == ALL ? YES : NO;
        for (u32 part = 0; part < node.parts && truth != decisive; part++) {
            Truth own = slot.nodes()[node.first + part].truth;
            if (own == decisive || own == OPEN) truth = own;
        }
        slot.nodes()[index].truth = truth;
    }
    __syncwarp();
    return slot.nodes()[0].truth;
}

// Whether one column is above another throughout the cell.
INLINE bool exceeds(const Slot& slot, u32 a, u32 b) {
    float swing = 0;
    for (u32 axis = 0; axis < slot.job.slopes; axis++) swing += fabsf(slot.slope(axis, a) - slot.slope(axis, b));
    return slot.centre(a) - slot.centre(b) > swing + slot.slack(a) + slot.slack(b);
}

// Of two sibling comparisons where one is the larger throughout, only one matters. That order has
// no cycles, so all that are replaced can go at once.
INLINE bool is_replaced(const Slot& slot, u32 index) {
    const Program& program = slot.job.program;
    Node node = program.nodes[index], parent = program.nodes[node.parent];
    if (index == 0 || node.kind != ATOM) return false;
    u32 open = 0, end = parent.first + parent.parts;
    for (u32 part = parent.first; part < end; part++) open += slot.nodes()[part].truth == OPEN;
    for (u32 part = parent.first; part < end && open <= MAX_PAIRED; part++) {
        Node sibling = program.nodes[part];
        if (part == index || sibling.kind != ATOM || slot.nodes()[part].truth != OPEN) continue;
        u32 own = program.first_comparison() + node.first, other = program.first_comparison() + sibling.first;
        if (exceeds(slot, parent.kind == ALL ? own : other, parent.kind == ALL ? other : own)) return true;
    }
    return false;
}

INLINE void find_what_matters(const Slot& slot) {
    const Program& program = slot.job.program;
    FOR_WARP(index, program.comparisons) slot.comparisons()[index].matters = false;
    FOR_WARP(index, program.node_count)
        slot.nodes()[index].matters =
            slot.nodes()[index].truth == OPEN && !(slot.job.is_affine && is_replaced(slot, index));
    __syncwarp();
    FOR_WARP(index, program.node_count) {
        if (program.nodes[index].kind != ATOM) continue;
        u32 above = index;
        while (above != 0 && slot.nodes()[above].matters) above = program.nodes[above].parent;
        if (above == 0) atomicOr(&slot.comparisons()[program.nodes[index].first].matters, 1u);
    }
    __syncwarp();
}

// The chance of an open formula, from its parts' by Frechet's inequalities. A comparison lies between
// two linear functions, so its chance between two half-spaces'.
INLINE Chance formula_chance(const Slot& slot) {
    const Program& program = slot.job.program;
    find_what_matters(slot);
    for (u32 index = 0; index < program.comparisons; index++) {
        if (!slot.comparisons()[index].matters) continue;
        u32 column = program.first_comparison() + index;
        FOR_WARP(axis, slot.job.axes) slot.along(Slot::PARTS)[axis] = fabsf(slot.slope(axis, column));
        Chance limits = {slot.centre(column) - slot.slack(column), slot.centre(column) + slot.slack(column)};
        Chance chance = uniform_sum(slot.along(Slot::PARTS), slot.along(Slot::INVERSES), slot.job.axes, limits);
        if (is_first_lane()) slot.comparisons()[index].chance = chance;
    }
    for (u32 index = is_first_lane() ? program.node_count : 0; index-- > 0;) {
        Node node = program.nodes[index];
        float empty = node.kind == ALL;
        Chance whole = node.kind == ATOM ? slot.comparisons()[node.first].chance : Chance{empty, empty};
        for (u32 part = node.first; part < node.first + node.parts; part++) {
            if (!slot.nodes()[part].matters) continue;
            Chance own = slot.nodes()[part].chance;
            if (node.kind == ALL)
                whole = {fmaxf(whole.low + own.low - 1 - 2 * SINGLE_ROUNDOFF, 0.0f), fminf(whole.high, own.high)};
            else
                whole = {fmaxf(whole.low, own.low), fminf(whole.high + own.high + 2 * SINGLE_ROUNDOFF, 1.0f)};
        }
        slot.nodes()[index].chance = whole;
    }
    __syncwarp();
    return slot.nodes()[0].chance;
}

// The upper bound is 0 only if no point violates, and the lower 1 only if all do.
INLINE Chance chance_of(const Slot& slot) {
    Truth truth = decide(slot);
    if (truth != OPEN) return {(float)(truth == YES), (float)(truth == YES)};
    if (!slot.summary().is_trusted || slot.job.whole_boxes || slot.job.slopes == 0) return {0.0f, 1.0f};
    Chance chance = formula_chance(slot);
    return {fminf(chance.low, 1 - SINGLE_ROUNDOFF), fmaxf(chance.high, 1e-30f)};
}

// Whether rounding makes up much of a gap between an open cell's chances, which no halving cures.
INLINE bool is_rounded(const Slot& slot, float gap) {
    const Program& program = slot.job.program;
    float rounding = 0, penalty = 0, spread = 0;
    FOR_WARP(column, program.columns) {
        Line line = slot.lines()[column];
        rounding = fmaf(line.exposure, line.rounding, rounding);
        penalty = fmaf(line.exposure, line.penalty, penalty);
        if (column >= program.first_comparison()) spread = fmaf(line.exposure, slot.radius(column), spread);
    }
    rounding = warp_sum(rounding), penalty = warp_sum(penalty), spread = warp_sum(spread);
    return !slot.summary().is_trusted || (2 * rounding > penalty && 8 * rounding > gap * spread);
}
