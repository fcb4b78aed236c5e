// Keeps the frontier in an array of slots. Which slot a box gets follows from counts in slot order,
// and atomics only add whole numbers, so nothing depends on how threads are scheduled.

#include "record.cuh"

constexpr u32 SHELVES = 64;

// The binary logarithm of an open box's undecided share.
INLINE u32 shelf(const Record& record) { return 63 - __clzll((record.high - record.low) | 1); }

// Chooses `count` boxes, all above one shelf and the first `quota` on it, and as many vacant slots.
struct Choice {
    Record* records;
    // Slots from `used` to `extent` have yet to be written. Each block takes `span` slots.
    u64 used, extent, span;
    u64 shelf, quota, count;
    // For each block, how many slots of each class it has.
    u32* tallies;
    u32 *parents, *vacancies;
};

enum Class : u32 { ABOVE, ON_SHELF, EMPTY, CLASSES };

INLINE Class classify(const Choice& job, u32 slot) {
    if (slot >= job.extent) return CLASSES;
    if (slot >= job.used || job.records[slot].depth == VACANT) return EMPTY;
    u32 own = shelf(job.records[slot]);
    return own > job.shelf ? ABOVE : own == job.shelf ? ON_SHELF : CLASSES;
}

KERNEL tally(const Choice job) {
    u32 counts[CLASSES] = {};
    FOR_BLOCK(offset, job.span) {
        Class own = classify(job, blockIdx.x * job.span + offset);
#pragma unroll
        for (u32 kind = 0; kind < CLASSES; kind++) counts[kind] += own == kind;
    }
#pragma unroll
    for (u32 kind = 0; kind < CLASSES; kind++) {
        u32 count = block_sum(counts[kind]);
        if (threadIdx.x == 0) job.tallies[blockIdx.x * CLASSES + kind] = count;
    }
}

// The span is a multiple of the block's size.
KERNEL choose(const Choice job) {
    u32 next[CLASSES] = {};
#pragma unroll
    for (u32 kind = 0; kind < CLASSES; kind++) {
        FOR_BLOCK(block, blockIdx.x) next[kind] += job.tallies[block * CLASSES + kind];
        next[kind] = block_sum(next[kind]);
    }
    FOR_BLOCK(offset, job.span) {
        u32 slot = blockIdx.x * job.span + offset;
        Class own = classify(job, slot);
        u32 above = number(own == ABOVE, next[ABOVE]);
        u32 on_shelf = number(own == ON_SHELF, next[ON_SHELF]);
        u32 empty = number(own == EMPTY, next[EMPTY]);
        if (own == ABOVE) job.parents[above] = slot;
        if (own == ON_SHELF && on_shelf < job.quota)
            job.parents[job.count - job.quota + on_shelf] = slot;
        if (own == EMPTY && empty < job.count) job.vacancies[empty] = slot;
        if (own == EMPTY && slot >= job.used) job.records[slot] = {0, 0, VACANT, NO_AXIS};
    }
}

// Puts each lower half in its parent's slot, and each upper half in a vacant one.
struct Split {
    Record* records;
    u32* codes;
    u64 dimension, count;
    const u32 *parents, *vacancies;
    const Record* halves;
};

KERNEL split(const Split job) {
    FOR_GRID(thread, job.count * WARP) {
        u32 pair = thread / WARP, lane = thread % WARP;
        u64 lower = job.parents[pair], upper = job.vacancies[pair];
        u32 halved = job.records[lower].axis;
        __syncwarp();
        for (u32 axis = lane; axis < job.dimension; axis += WARP) {
            u32 code = job.codes[lower * job.dimension + axis];
            job.codes[upper * job.dimension + axis] = axis == halved ? 2 * code + 1 : code;
            if (axis == halved) job.codes[lower * job.dimension + axis] = 2 * code;
        }
        if (lane < 2) job.records[lane == 0 ? lower : upper] = job.halves[2 * pair + lane];
    }
}

struct Sums {
    u64 low, high, volume;

    INLINE void add(const Record& record) {
        low += record.low;
        high += record.high;
        volume += WHOLE >> record.depth;
    }

    INLINE void add_to(Sums* all) const {
        Sums block = {block_sum(low), block_sum(high), block_sum(volume)};
        if (threadIdx.x != 0) return;
        atomicAdd(&all->low, block.low);
        atomicAdd(&all->high, block.high);
        atomicAdd(&all->volume, block.volume);
    }
};

struct Totals {
    Sums open, closed;
    u64 shelves[SHELVES];
};

// Adds every box to totals that start at 0, and vacates the slots of those that are closed.
struct Survey {
    Record* records;
    u64 used;
    Totals* totals;
};

KERNEL survey(const Survey job) {
    __shared__ u32 shelves[SHELVES];
    FOR_BLOCK(index, SHELVES) shelves[index] = 0;
    __syncthreads();
    Sums open = {}, closed = {};
    FOR_GRID(slot, job.used) {
        Record record = job.records[slot];
        if (record.depth == VACANT) continue;
        if (record.axis == NO_AXIS) {
            closed.add(record);
            job.records[slot].depth = VACANT;
        } else {
            open.add(record);
            atomicAdd(&shelves[shelf(record)], 1u);
        }
    }
    open.add_to(&job.totals->open);
    closed.add_to(&job.totals->closed);
    __syncthreads();
    FOR_BLOCK(index, SHELVES)
        if (shelves[index] != 0) atomicAdd(&job.totals->shelves[index], (u64)shelves[index]);
}
