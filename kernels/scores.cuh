// One warp finds the axis along which halving a cell promises the most. None of this bears on soundness.
#pragma once

#include "tile.cuh"

// Beside the blame for remainders, the weights of the axes' effects on a scan, of a silhouette's slopes,
// and of the comparisons' slopes where several planes cross the cell.
constexpr float EFFECT = 0.2f, EDGE = 0.5f, CROSSING = 0.1f;

// Shares out `weight` in proportion to the slopes of the first `columns`, each weighted by `each(column)`.
// The coordinates' remainders go to the widest of the axes that move a shape.
template <class Each> INLINE void add_scores(const Slot& slot, float* scores, u32 columns, float weight, Each each) {
    const Bound& job = slot.job;
    float *parts = slot.along(Slot::PARTS), rest = 0, widths = TINY, total = 0;
    FOR_WARP(column, job.scene.sources ? job.program.dimension : 0) rest += each(column) * slot.remainder(column);
    for (u32 axis = 0; axis < job.axes; axis++) {
        float part = 0;
        FOR_WARP(column, columns) part = fmaf(each(column), fabsf(slot.slope(axis, column)), part);
        total += part = warp_sum(part);
        if (axis % WARP == threadIdx.x % WARP) parts[axis] = part;
        widths += job.moves_shapes[axis] * slot.along(Slot::REACHES)[axis];
    }
    rest = warp_sum(rest);
    FOR_WARP(axis, total + rest > 0 && total + rest < 1e30f ? job.axes : 0) {
        float width = job.moves_shapes[axis] * slot.along(Slot::REACHES)[axis];
        scores[axis] += weight * ((parts[axis] + rest * width / widths) / (total + rest));
    }
}

// Each penalty goes to the axes that its column varies along, and what none explains to those that
// the open comparisons vary along. It replaces the exposures.
INLINE void score(const Slot& slot, float* scores, float weight) {
    const Bound& job = slot.job;
    u32 first = job.program.first_comparison(), planes = slot.summary().is_divided;
    for (u32 index = 0; index < job.program.comparisons; index++) planes += slot.comparisons()[index].matters;
    float crossing = job.whole_boxes ? 1.0f : planes > 1 ? CROSSING : 1e-3f;
    FOR_WARP(column, slot.columns()) {
        Line& line = slot.lines()[column];
        if (column >= first) line.exposure = crossing * slot.comparisons()[column - first].matters;
        else line.exposure *= line.penalty / (slot.swing(column) + slot.remainder(column) + TINY);
    }
    add_scores(slot, scores, slot.columns(), weight, [&](u32 column) { return slot.lines()[column].exposure; });
    if (job.scene.sources)
        add_scores(slot, scores, job.program.dimension, weight * EFFECT,
                   [&](u32 column) { return job.influences[column]; });
}

// The axis with the highest score, and the first of equals, among those that can be halved.
// The widths break ties.
INLINE u32 choose_axis(const Slot& slot) {
    const Bound& job = slot.job;
    u64 best = 0;
    FOR_WARP(axis, job.axes) {
        float reach = slot.along(Slot::REACHES)[axis], width = reach * (job.scene.sources ? 1.0f : job.influences[axis]);
        float score = job.is_affine ? fmaf(width, 1e-20f, fmaxf(slot.along(Slot::SCORES)[axis], 0.0f)) : width;
        if (reach > 1.0f / (1u << 31)) best = greater(best, (u64)__float_as_uint(score) << 32 | ~axis);
    }
    return ~(u32)warp_reduce(best, [](u64 a, u64 b) { return greater(a, b); });
}
