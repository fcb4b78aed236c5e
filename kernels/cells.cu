// Bounds the halves of boxes or of a scene's cells, many to a block. It leaves the frontier as it is.

#include "assess.cuh"
#include "propagate.cuh"
#include "scores.cuh"

// A side's centre is a float32 until half its width is this.
constexpr float NARROWEST = 1.0f / (1 << 22);
// Roughly what casting a beam loses to rounding.
constexpr float CAST_ROUNDING = 8 * ROUNDING;

using Plane = Affine<SCENE_AXES>;

INLINE u32 depth_of(const Bound& job, u32 half) {
    return job.parents ? job.records[job.parents[half / 2]].depth + 1 : 0;
}

INLINE void place(const Slot& slot, u32 half) {
    const Bound& job = slot.job;
    u64 parent = job.parents ? job.parents[half / 2] : 0;
    u32 halved = job.parents ? job.records[parent].axis : NO_AXIS;
    FOR_WARP(axis, job.axes) {
        u32 code = job.codes[parent * job.axes + axis];
        Side own = side(axis == halved ? 2 * code + half % 2 : code);
        slot.along(Slot::CENTRES)[axis] = own.centre * SIDE_UNIT;
        slot.along(Slot::REACHES)[axis] = own.reach * SIDE_UNIT;
    }
    if (is_first_lane()) slot.summary() = {true, false};
    __syncwarp();
}

INLINE float centre_error(float reach) { return reach < NARROWEST ? SINGLE_ROUNDOFF : 0.0f; }

// Completes a coordinate whose centre and slopes are set.
INLINE void finish_coordinate(const Slot& slot, u32 column, float remainder, float rounding) {
    slot.remainder(column) = remainder;
    slot.size(column) = fabsf(slot.centre(column)) + slot.swing(column) + remainder + TINY;
    slot.lines()[column] = {0.0f, remainder, fminf(rounding, remainder), 0.0f};
}

INLINE void start_box(const Slot& slot) {
    FOR_WARP(axis, slot.job.axes) {
        for (u32 group = 0; group < slot.job.groups; group++) slot.values(group)[axis] = {};
        float reach = slot.along(Slot::REACHES)[axis], error = centre_error(reach);
        slot.centre(axis) = slot.along(Slot::CENTRES)[axis];
        if (slot.job.slopes > 0) slot.slope(axis, axis) = reach;
        finish_coordinate(slot, axis, slot.job.slopes > 0 ? error : reach + 2 * error, error);
    }
}

// Notes the share of the cell that is inside an edge, and the edge's part in the scores.
INLINE void divide(const Slot& slot, const Plane& plane, bool is_writer) {
    float *parts = slot.along(Slot::PARTS), slack = fmaf(plane.size(), ROUNDING, plane.remainder);
#pragma unroll
    for (u32 axis = 0; axis < SCENE_AXES; axis++) {
        if (!is_writer || axis >= slot.job.axes) continue;
        parts[axis] = fabsf(plane.slopes[axis]);
        slot.along(Slot::SCORES)[axis] = EDGE * parts[axis] / (plane.swing() + TINY);
    }
    if (is_writer) slot.summary() = {true, true, 0, {plane.centre - slack, plane.centre + slack}};
    __syncwarp();
    Chance inside = uniform_sum(parts, slot.along(Slot::INVERSES), slot.job.axes, slot.summary().inside);
    if (is_first_lane()) slot.summary().inside = inside;
}

// Casts the beams. If that meets silhouettes, it casts them again on one side of the first.
INLINE void start_scene(const Slot& slot, bool is_inside) {
    const Bound& job = slot.job;
    auto axis_at = [&](u32 axis) {
        float reach = slot.along(Slot::REACHES)[axis];
        Plane own = {slot.along(Slot::CENTRES)[axis], centre_error(reach)};
#pragma unroll
        for (u32 other = 0; other < SCENE_AXES; other++) own.slopes[other] = other == axis ? reach : 0.0f;
        return own;
    };
    Edges<SCENE_AXES> edges = {NONE, is_inside, NONE};
#pragma unroll 1
    for (u32 pass = 0; pass < job.cases; pass++) {
        if (pass > 0) edges.chosen = warp_reduce(edges.lowest, [](u32 a, u32 b) { return lesser(a, b); });
        if (pass > 0 && edges.chosen == NONE) return;
        FOR_WARP(column, job.program.dimension) {
            Plane own = coordinate_of(job.scene, job.scene.sources[column], axis_at, edges);
            slot.centre(column) = own.centre;
#pragma unroll
            for (u32 axis = 0; axis < SCENE_AXES; axis++) slot.slope(axis, column) = own.slopes[axis];
            finish_coordinate(slot, column, own.remainder, CAST_ROUNDING);
        }
    }
    u32 writers = 0;
    bool has_plane = edges.lowest == edges.chosen;
    if (edges.chosen != NONE) divide(slot, edges.plane, number_in_warp(has_plane, writers) == 0 && has_plane);
}

// Each case counts for at most the share of the cell that is on its side.
INLINE void assess(const Bound& job, u32 cell, u32 half) {
    Slot first(job, cell * job.cases);
    Summary summary = first.summary();
    float violating = 0, safe = 0, *scores = first.along(Slot::SCORES);
    bool is_coarse = false;
    FOR_WARP(axis, job.axes) scores[axis] = 0;
    for (u32 index = 0; index <= summary.is_divided; index++) {
        Slot slot(job, cell * job.cases + index);
        float share = !summary.is_divided ? 1.0f : index == 1 ? summary.inside.high : 1 - summary.inside.low;
        Chance chance = chance_of(slot);
        violating += fminf(chance.high, share + SINGLE_ROUNDOFF);
        safe += fminf(1 - chance.low, share + SINGLE_ROUNDOFF);
        if (chance.high == 0 || chance.low == 1) continue;
        is_coarse |= is_rounded(slot, chance.high - chance.low);
        if (job.is_affine && slot.summary().is_trusted) score(slot, scores, chance.high - chance.low);
    }
    FOR_WARP(axis, summary.is_divided ? job.axes : 0)
        scores[axis] += (violating + safe - 1) * Slot(job, cell * job.cases + 1).along(Slot::SCORES)[axis];
    FOR_WARP(axis, job.axes) is_coarse |= first.along(Slot::REACHES)[axis] < NARROWEST;
    is_coarse = __ballot_sync(ALL_LANES, is_coarse);
    u32 depth = depth_of(job, half), axis = choose_axis(first);
    if (!is_first_lane()) return;
    u64 units = WHOLE >> depth, whole = safe == 0 ? units : 0;
    Record record = {whole, whole, depth, NO_AXIS};
    if (violating > 0 && safe > 0) {
        float low = fmaxf(1 - safe - 4 * SINGLE_ROUNDOFF, 0.0f), high = violating * (1 + 4 * SINGLE_ROUNDOFF);
        record.low = (u64)(low * units);
        record.high = lesser(greater((u64)ceilf(high * units), 1ull), units);
        record.axis = depth < MAX_DEPTH ? axis : NO_AXIS;
        atomicAdd(&job.doubts->all, record.high - record.low);
        if (is_coarse) atomicAdd(&job.doubts->rounded, record.high - record.low);
    }
    job.halves[half] = record;
}

KERNEL __launch_bounds__(MAX_THREADS, 2) bound(const Bound job) {
    __shared__ Stage shared;
    for (u32 base = blockIdx.x * job.cells; base < job.count; base += gridDim.x * job.cells) {
        u32 cells = lesser(job.cells, job.count - base), cases = job.cases;
        FOR_SLOTS(index, cells * cases) {
            Slot slot(job, index);
            place(slot, base + index / cases);
            if (job.scene.sources) start_scene(slot, index % cases == 1);
            else start_box(slot);
        }
        propagate(job, shared, cells * cases);
        FOR_SLOTS(cell, cells) assess(job, cell, base + cell);
        __syncthreads();
    }
}
