// The terms on which bounds in float32 hold. The engine's backend/single.rs gives the reasons.
#pragma once

#include "block.cuh"

constexpr double ROUNDOFF = 1.1102230246251565e-16;
// That of float32, with room for the products of several roundings.
constexpr float SINGLE_ROUNDOFF = 1.02f / (1 << 24);
// Exceeds anything lost to underflow, even where subnormal numbers are flushed to zero.
constexpr float TINY = 1e-11f;
// A larger size is not trusted.
constexpr float LARGEST = 1e8f;
