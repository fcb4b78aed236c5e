// Activations other than ReLU. crates/core/src/number/curve.rs has the float64 errors and the bands'
// argument, and the engine's backend/screen.rs the error allowed in float32.
#pragma once

#include "single.cuh"

// `e^z` for `z <= 0`. The built-in ones differ from the emulator's.
INLINE double decay(double z) {
    const double ROUNDER = 6755399441055744.0;
    z = z < -700.0 ? -700.0 : z;
    double shifted = fma(z, 1.4426950408889634, ROUNDER), twos = shifted - ROUNDER;
    double rest = fma(twos, -1.9082149292705877e-10, fma(twos, -0.6931471803691238, z)), sum = 1.0;
#pragma unroll
    for (int degree = 13; degree > 0; degree--) sum = fma(sum, rest * (1.0 / degree), 1.0);
    return sum * __longlong_as_double(((u64)__double_as_longlong(shifted) + 1023) << 52);
}

INLINE float decay(float z) {
    const float ROUNDER = 12582912.0f;
    z = z < -40.0f ? -40.0f : z;
    float shifted = fmaf(z, 1.442695f, ROUNDER), twos = shifted - ROUNDER;
    float rest = fmaf(twos, 2.1219444e-4f, fmaf(twos, -0.693359375f, z)), sum = 1.0f / 5040;
    const float terms[7] = {1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1.0f, 1.0f};
#pragma unroll
    for (int index = 0; index < 7; index++) sum = fmaf(sum, rest, terms[index]);
    return sum * __uint_as_float((__float_as_uint(shifted) + 127) << 23);
}

// CUDA's own, which it documents to be within 5 ulps.
INLINE float complement_of_erf(float z) { return erfcf(z); }
INLINE double complement_of_erf(double z) { return erfc(z); }
INLINE float log_of_one_plus(float z) { return log1pf(z); }
INLINE double log_of_one_plus(double z) { return log1p(z); }

template <class T> struct Tangent {
    T value, slope;
};

// A function of `z` is within `reach` of `slope * z + offset`.
struct Band {
    float slope, offset, reach;
};

// A ReLU's chord and the parallel through 0, or else a level band. It is exact on one side of 0.
INLINE Band relu_band(float low, float high, bool is_level = false) {
    if (high <= 0 || low >= 0) return {high <= 0 ? 0.0f : 1.0f, 0.0f, 0.0f};
    float slope = is_level ? 0.0f : high / (high - low);
    float half_gap = fmaxf(-slope * low, (1.0f - slope) * high) / 2;
    return {slope, half_gap, half_gap};
}

enum Shape : u32 { NO_CURVE, LEAKY_RELU, CLIP, TANH, SIGMOID, ELU, SILU, SOFTSIGN, GELU, GELU_TANH, MISH, SOFTPLUS, ERF };

template <class T> struct Curve {
    Shape shape;
    u32 unused;
    // The slope or alpha below 0, and the steepest slope anywhere.
    T factor, steepest;
    // Between these points, and beyond them, it is convex or concave. They are a clip's ends.
    T left, right;

    INLINE Tangent<T> at(T z) const {
        const T one = 1, zero = 0, size = z < 0 ? -z : z;
        if ((shape == LEAKY_RELU || shape == ELU) && z > 0) return {z, one};
        if (shape == LEAKY_RELU) return {factor * z, factor};
        if (shape == CLIP && z <= left) return {left, zero};
        if (shape == CLIP) return z > right ? Tangent<T>{right, zero} : Tangent<T>{z, one};
        // Beyond this, `decay` is too coarse to be multiplied by `z`.
        const T far = sizeof(T) == sizeof(float) ? 40 : 700, near = lesser(greater(z, -far), far);
        const T linear = (T)1.5957691216057308, cubic = (T)(1.5957691216057308 * 0.044715), square = near * near;
        T power = shape == TANH ? 2 * size : shape == ERF ? square : shape == GELU ? square / 2 : size;
        if (shape == GELU_TANH) power = lesser(size, far) * (linear + cubic * square);
        T small = shape == SOFTSIGN ? size : decay(-power);
        if (shape == ELU) return {factor * (small - one), factor * small};
        T large = one / (one + small);
        if (shape == SOFTSIGN) return {z * large, large * large};
        if (shape == TANH) {
            T value = (one - small) * large;
            return {z < 0 ? -value : value, one - value * value};
        }
        T value = z < 0 ? small * large : large, slope = small * large * large;
        if (shape == SIGMOID) return {value, slope};
        if (shape == SOFTPLUS) return {greater(z, zero) + log_of_one_plus(small), value};
        if (shape == GELU || shape == ERF) {
            T tail = complement_of_erf(shape == ERF ? size : size * (T)0.7071067811865476);
            if (shape == ERF) return {z < 0 ? tail - one : one - tail, small * (T)1.1283791670955126};
            value = z < 0 ? tail / 2 : one - tail / 2;
            slope = small * (T)0.3989422804014327;
        } else if (shape == GELU_TANH) {
            slope *= linear + 3 * cubic * square;
        } else if (shape == MISH) {
            T open = z < 0 ? small * (small + 2) : one + 2 * small, shut = z < 0 ? 2 : 2 * small * small;
            T gate = open / (open + shut);
            slope = shut / (open + shut) * (one + gate) * value;
            value = gate;
        }
        // The others are `z` times a function with that value and slope.
        return {value * greater(z, near), value + near * slope};
    }

    // How far a value from `at` can be from the real one.
    INLINE T error(T value) const {
        T roundoffs = sizeof(T) == sizeof(float) ? 16 * SINGLE_ROUNDOFF : (T)(512 * ROUNDOFF);
        return roundoffs * greater(steepest, (T)1) * (1 + (value < 0 ? -value : value));
    }

    INLINE bool is_straight(T low, T high) const {
        if (shape == ELU) return low >= 0;
        return shape <= CLIP && (left <= low || left >= high) && (right <= low || right >= high);
    }

    // A point, the curve's height there above a line through 0, and that height's slope.
    struct Stop {
        T z, height, slope;
    };

    INLINE Stop stop(T z, T slope) const {
        Tangent<T> own = at(z);
        return {z, own.value - slope * z, own.slope - slope};
    }

    // A height beyond any that it has between two stops but not at them.
    INLINE T peak(Stop start, Stop end, T slope) const {
        if (shape <= CLIP || start.slope * end.slope >= 0) return start.height;
        bool rises = start.slope > 0;
#pragma unroll 1
        for (u32 halving = 0; halving < 6; halving++) {
            Stop middle = stop((start.z + end.z) / 2, slope);
            if ((middle.slope > 0) == rises) start = middle;
            else end = middle;
        }
        T forward = start.height + start.slope * (end.z - start.z);
        T backward = end.height - end.slope * (end.z - start.z);
        return rises ? lesser(forward, backward) : greater(forward, backward);
    }

    // The band that is parallel to the chord, or level.
    INLINE Band band(float low, float high, bool is_level) const {
        Tangent<float> first = at(low);
        bool is_wide = high - low > 1e-3f * (1 + fabsf(high));
        float slope = is_wide ? (at(high).value - first.value) / (high - low) : first.slope;
        if (is_level) slope = 0;
        Stop start = {low, first.value - slope * low, first.slope - slope};
        float least = start.height, most = start.height;
#pragma unroll 1
        for (u32 part = 0; part < 3; part++) {
            float z = fminf(part == 0 ? left : part == 1 ? right : high, high);
            if (z <= start.z) continue;
            Stop end = stop(z, slope);
            float between = peak(start, end, slope);
            least = fminf(least, fminf(end.height, between));
            most = fmaxf(most, fmaxf(end.height, between));
            start = end;
        }
        float size = fmaxf(fabsf(low), fabsf(high)) * fmaxf(steepest, 1.0f) + fabsf(first.value);
        return {slope, (least + most) / 2, (most - least) / 2 + 8 * error(size)};
    }
};
