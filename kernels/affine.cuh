// Affine arithmetic in float32, one value to a thread. crates/core/src/number/affine.rs has the argument.
#pragma once

#include "curve.cuh"

// Covers a sum over a value's terms, a band's own rounding, and factors that are off by 16 roundoffs.
constexpr float ROUNDING = 32 * SINGLE_ROUNDOFF;
constexpr float RADIANS = 0.017453292519943295f;

#define FOR_SLOPES(axis) _Pragma("unroll") for (int axis = 0; axis < N; axis++)

// The sine and the cosine of an angle.
struct Turn {
    float sine, cosine;
};

// Each within 8 roundoffs, for up to a million degrees. Whole quarter turns come off exactly.
INLINE Turn sin_cos(float degrees) {
    float quarters = rintf(degrees * (1.0f / 90)), x = fmaf(quarters, -90.0f, degrees) * RADIANS;
    float sine = 1, cosine = 1;
#pragma unroll
    for (int k = 10; k > 0; k -= 2) {
        sine = fmaf(sine, x * x * (-1.0f / (k * (k + 1))), 1.0f);
        cosine = fmaf(cosine, x * x * (-1.0f / (k * (k - 1))), 1.0f);
    }
    int quarter = (int)quarters;
    Turn turn = quarter & 1 ? Turn{cosine, -sine * x} : Turn{sine * x, cosine};
    return quarter & 2 ? Turn{-turn.sine, -turn.cosine} : turn;
}

// From `slope * x + low` to `slope * x + high`.
INLINE Band band_between(float slope, float low, float high) {
    return {slope, (low + high) / 2, fabsf(high - low) / 2};
}

// With `t` in [-1, 1] along each of `N` axes, it is within `remainder` of `centre + sum(slopes[i] t[i])`.
template <int N> struct Affine {
    float centre, remainder, slopes[N > 0 ? N : 1];

    static INLINE Affine between(float low, float high) {
        return {(low + high) / 2, (high - low) / 2 + (fabsf(low) + fabsf(high)) * ROUNDING};
    }

    INLINE float swing() const {
        float swing = 0;
        FOR_SLOPES(axis) swing += fabsf(slopes[axis]);
        return swing;
    }

    INLINE float size() const { return swing() + remainder + fabsf(centre); }
    INLINE float radius() const { return fmaf(size(), ROUNDING, swing() + remainder); }
    INLINE float low() const { return centre - radius(); }
    INLINE float high() const { return centre + radius(); }

    INLINE float reach(Band band) const {
        float terms = fabsf(band.slope) * size() + fabsf(band.offset) + band.reach;
        return fmaf(terms, ROUNDING, band.reach + TINY);
    }

    // The function that lies in a band.
    INLINE Affine through(Band band) const {
        Affine own = {fmaf(centre, band.slope, band.offset), fmaf(remainder, fabsf(band.slope), reach(band))};
        FOR_SLOPES(axis) own.slopes[axis] = slopes[axis] * band.slope;
        return own;
    }

    INLINE Affine scaled(float factor, float term) const { return through({factor, term, 0.0f}); }

    // `a * this + b * other`, for factors of at most 1.
    INLINE Affine mixed(float a, const Affine& other, float b) const {
        float rounding = fmaf(size() + other.size(), ROUNDING, TINY);
        Affine own = {fmaf(centre, a, other.centre * b),
                      remainder * fabsf(a) + fmaf(other.remainder, fabsf(b), rounding)};
        FOR_SLOPES(axis) own.slopes[axis] = fmaf(slopes[axis], a, other.slopes[axis] * b);
        return own;
    }

    INLINE Affine operator+(const Affine& other) const { return mixed(1, other, 1); }
    INLINE Affine operator-(const Affine& other) const { return mixed(1, other, -1); }

    INLINE Affine operator-() const {
        Affine own = {-centre, remainder};
        FOR_SLOPES(axis) own.slopes[axis] = -slopes[axis];
        return own;
    }

    INLINE Affine operator*(const Affine& other) const {
        float second_order = radius() * other.radius() + fmaf(size() * other.size(), ROUNDING, TINY);
        Affine own = {centre * other.centre,
                      remainder * fabsf(other.centre) + fmaf(other.remainder, fabsf(centre), second_order)};
        FOR_SLOPES(axis) own.slopes[axis] = fmaf(slopes[axis], other.centre, other.slopes[axis] * centre);
        return own;
    }

    INLINE Affine squared() const {
        float tangent = -centre * centre;
        return through(band_between(2 * centre, tangent, fmaf(radius(), radius(), tangent)));
    }

    // The square root, wherever the value is not negative.
    INLINE Affine root() const {
        float least = fmaxf(low(), 0.0f), most = fmaxf(high(), TINY);
        float first = sqrtf(least), last = sqrtf(most), slope = 1 / (first + last);
        float ends = fminf(first - slope * least, last - slope * most);
        return through(band_between(slope, ends, (first + last) / 4));
    }

    // `1 / max(this, floor)`, for a floor above 0.
    INLINE Affine reciprocal_above(float floor) const {
        float corner = fmaxf(low(), floor), end = fmaxf(high(), floor), first = 1 / corner, last = 1 / end;
        bool is_curved = low() >= floor;
        float fall = (is_curved ? 1 : (end - corner) / fmaxf(high() - low(), TINY)) * first * last;
        float most = fmaxf(fmaf(fall, corner, first), fmaf(fall, end, last));
        float tangent = 2 * sqrtf(fall), flat = fmaf(fall, low(), first);
        float least = is_curved ? tangent : high() <= floor ? flat : fminf(tangent, flat);
        return through(band_between(-fall, least, most));
    }

    // The sine and the cosine of the angle in degrees by which it leaves its centre.
    INLINE void deviation(Affine& sine, Affine& cosine) const {
        float most = radius() * RADIANS;
        sine = most > 1.5f ? between(-1, 1) : through({RADIANS, centre * -RADIANS, most * most * most / 6});
        cosine = between(most > 1.5f ? -1 : 1 - most * most / 2, 1);
    }

    // The lesser of two: `other - relu(other - this)`, or their plain range where that is closer.
    INLINE Affine least(const Affine& other) const {
        if (high() <= other.low()) return *this;
        if (other.high() <= low()) return other;
        Affine gap = other - *this;
        Band band = relu_band(gap.low(), gap.high());
        Affine own = mixed(band.slope, other, 1 - band.slope);
        own.centre -= band.offset;
        own.remainder += gap.reach(band);
        Affine plain = between(fminf(low(), other.low()), fminf(high(), other.high()));
        return plain.remainder <= own.remainder ? plain : own;
    }

    INLINE Affine greatest(const Affine& other) const { return -(-*this).least(-other); }
};
