// A batch of samples, which stand for the same points as those of the engine's backend/strata.rs.
#pragma once

#include "program.cuh"
#include "record.cuh"
#include "scene.cuh"

// SplitMix64's output at one position.
INLINE u64 word(u64 stream, u64 position) {
    u64 z = stream + (position + 1) * 0x9e3779b97f4a7c15ull;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9ull;
    z = (z ^ z >> 27) * 0x94d049bb133111ebull;
    return z ^ z >> 31;
}

struct Draw {
    u64 stream, first_side;
};

struct Counts {
    u32 violating, unsure, undecided;
};

struct Samples {
    Program program;
    Scene scene;
    // The bound of the engine's backend/screen.rs, and how much each coordinate's radius adds to it.
    const float *gains, *reaches;
    float constant, unused;
    // For a box, the program in float64. `rounding` covers any layer's, and that of the bound on it.
    const double *weights, *bias, *error;
    double rounding;
    u64 axes;
    u64 strata;
    const u64* ends;
    // The strata's sides, as codes where all of them have one. The other is null.
    const u32* codes;
    const Side* sides;
    u64 seed, start, count;
    Counts* counts;
    // A bit for each sample, set if it violates.
    u32* violations;
    // The samples that float32 does not decide, in any order.
    u32* unsure;
    void* scratch;

    INLINE Draw draw(u32 sample) const {
        u64 stream = word(seed, start + sample), number = word(stream, 0) >> 1;
        u32 low = 0, high = strata - 1;
        while (low < high) {
            u32 middle = low + (high - low) / 2;
            if (ends[middle] <= number) low = middle + 1;
            else high = middle;
        }
        return {stream, low * axes};
    }

    // In the units of a side.
    INLINE i64 position(Draw draw, u32 axis) const {
        Side own = codes ? side(codes[draw.first_side + axis]) : sides[draw.first_side + axis];
        return own.centre + 2 * __mul64hi(own.reach, (i64)(word(draw.stream, axis + 1) >> 11 << 11));
    }

    INLINE float coordinate(Draw draw, u32 axis) const { return position(draw, axis) * SIDE_UNIT; }

    // A whole warp calls this, for consecutive samples from a multiple of its size.
    INLINE void record(u32 sample, Truth truth) const {
        if (truth == OPEN) unsure[atomicAdd(&counts->unsure, 1u)] = sample;
        u32 bits = __ballot_sync(ALL_LANES, truth == YES);
        if (is_first_lane()) violations[sample / WARP] = bits;
        if (is_first_lane() && bits != 0) atomicAdd(&counts->violating, (u32)__popc(bits));
    }
};
