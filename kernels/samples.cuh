// A batch of samples, bit for bit those of the engine's backend/strata.rs.
#pragma once

#include "program.cuh"
#include "record.cuh"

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
    // The program's weights in float32, and the bound of the engine's backend/screen.rs on what they cost.
    const float* weights;
    const float* bias;
    const float* gains;
    double constant;
    // Covers the rounding of any layer in float64, and that of the bound on it.
    double rounding;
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
        return {stream, low * program.dimension};
    }

    INLINE double coordinate(Draw draw, u32 axis) const {
        Side own = codes ? side(codes[draw.first_side + axis]) : sides[draw.first_side + axis];
        double offset = (double)((long long)word(draw.stream, axis + 1) >> 11) * (2.0 * ROUNDOFF);
        return own.centre + own.reach * offset;
    }
};
