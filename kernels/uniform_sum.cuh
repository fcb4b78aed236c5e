// The share of a box on one side of a hyperplane, by the Fourier series and the bounds on its rest
// that the engine's backend/cpu/boxes/uniform_sum.rs derives. Each lane of a warp takes one term.
#pragma once

#include "single.cuh"

constexpr float PI = 3.141592653589793f;
constexpr u32 MAX_TERMS = 256;
// Factors below this share of the sum are taken at their worst instead.
constexpr float NEGLIGIBLE = 1e-7f;

// Bounds on the share of a box where something holds.
struct Chance {
    float low, high;
};

// sin(pi x) by Taylor's series, after an exact reduction: good to four roundoffs, relatively.
INLINE float sin_pi(float x) {
    x -= 2 * rintf(x / 2);
    if (fabsf(x) > 0.5f) x = (x > 0 ? 1 : -1) - x;
    float angle = PI * x, square = angle * angle, sine = 1;
#pragma unroll
    for (int k = 12; k > 0; k -= 2) sine = fmaf(sine * square, -1.0f / (k * (k + 1)), 1.0f);
    return sine * angle;
}

// At least the chance beyond `limit`, because uniform numbers are strictly sub-Gaussian.
INLINE float normal_tail(float limit, float variance) {
    if (fabsf(limit) == 1) return 0;
    float power = 1 + limit * limit / (2 * variance) / 64;
    for (int squarings = 0; squarings < 6; squarings++) power *= power;
    return 1.01f / power + 1e-30f;
}

// Sums terms until the rest is small beside the gap between the two chances.
INLINE Chance series(const float* factors, const float* inverses, u32 count, Chance limits) {
    Chance chance = {0.5f + limits.low / 2, 0.5f + limits.high / 2};
    // Each axis changes a term by 12 roundoffs of 1 / (pi k), which add up to 2, and its limit by one roundoff.
    float rest = 1, rounding = 32 * SINGLE_ROUNDOFF * (count + 16);
    for (u32 done = 0; done < MAX_TERMS; done += WARP) {
        float k = done + threadIdx.x % WARP + 1, inverse = 1 / k, product = inverse * (1 / PI);
        for (u32 axis = 0; axis < count; axis++)
            if (factors[axis] != 0) product *= sin_pi(k * factors[axis]) * inverse * inverses[axis];
        chance.low += warp_sum(sin_pi(k * limits.low) * product);
        chance.high += warp_sum(sin_pi(k * limits.high) * product);

        float squared_bound = 1, decay = 0;
        FOR_WARP(axis, count) {
            float angle = (done + WARP) * PI * factors[axis], share = 1 / (3 + angle * angle);
            squared_bound *= 3 * share;
            decay += angle * angle * share;
        }
        squared_bound = warp_reduce(squared_bound, [](float a, float b) { return a * b; });
        rest = sqrtf(squared_bound) / (PI * warp_sum(decay));
        if (rest < 0.02f * (chance.high - chance.low) + rounding) break;
    }
    float error = 1.01f * rest + rounding;
    return {chance.low - error, chance.high + error};
}

// For uniform `t` in [-1, 1]: at most the chance that `sum(factors[i] t[i])` is below `limits.low`,
// and at least the chance that it is at most `limits.high`. The factors are magnitudes, written
// with FOR_WARP. Both arrays are overwritten.
INLINE Chance uniform_sum(float* factors, float* inverses, u32 count, Chance limits) {
    float total = 0;
    FOR_WARP(axis, count) total += factors[axis];
    total = warp_sum(total);
    if (total < TINY) return {limits.low > 2 * TINY ? 1.0f : 0.0f, limits.high >= -2 * TINY ? 1.0f : 0.0f};

    // Scaling is a little generous, so that the sum stays within -1 and 1 despite rounding.
    float scale = (1 - (count + 16) * SINGLE_ROUNDOFF) / total, slack = 0, variance = 0;
    FOR_WARP(axis, count) {
        float factor = factors[axis] * scale;
        bool is_kept = factor >= NEGLIGIBLE;
        slack += is_kept ? 0.0f : 2 * factor;
        variance += is_kept ? factor * factor * (1.0f / 3) : 0.0f;
        factors[axis] = is_kept ? factor : 0.0f;
        inverses[axis] = is_kept ? 1 / (PI * factor) : 0.0f;
    }
    slack = warp_sum(slack) + 8 * SINGLE_ROUNDOFF;
    variance = warp_sum(variance);
    __syncwarp();
    limits = {fminf(fmaxf(limits.low * scale - slack, -1.0f), 1.0f),
              fmaxf(fminf(limits.high * scale + slack, 1.0f), -1.0f)};
    Chance chance = series(factors, inverses, count, limits);
    __syncwarp();

    if (limits.low > 0)
        chance.low = fmaxf(chance.low, 1 - normal_tail(limits.low, variance) - 2 * SINGLE_ROUNDOFF);
    if (limits.high < 0) chance.high = fminf(chance.high, normal_tail(limits.high, variance));
    return {fminf(fmaxf(chance.low, 0.0f), 1.0f), fmaxf(fminf(chance.high, 1.0f), 0.0f)};
}
