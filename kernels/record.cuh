// One box of the frontier, as in the engine's backend/frontier.rs.
#pragma once

#include "block.cuh"

constexpr u64 WHOLE = 1ull << 62;
constexpr u32 MAX_DEPTH = 62;
constexpr u32 NO_AXIS = 0xffffffffu;
// The depth of a slot that holds no box.
constexpr u32 VACANT = 0xffffffffu;

struct Record {
    u64 low, high;
    u32 depth, axis;
};

// In units of 2^-62.
struct alignas(16) Side {
    i64 centre, reach;
};
constexpr float SIDE_UNIT = 1.0f / WHOLE;

// The cube's side is 1, and the halves of side `s` are `2s` and `2s + 1`.
INLINE Side side(u32 code) {
    u32 level = 31 - __clz(code);
    u64 reach = WHOLE >> level;
    return {(i64)((2ull * (code - (1u << level)) + 1) * reach - WHOLE), (i64)reach};
}
