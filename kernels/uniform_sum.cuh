// The share of a box on one side of a hyperplane, by the Fourier series and the bounds on its rest
// that the engine's backend/cpu/boxes/uniform_sum.rs derives. Each thread takes one term.
#pragma once

#include "block.cuh"

constexpr double PI = 3.141592653589793;
constexpr u32 MAX_TERMS = 256;
// Factors below this share of the sum are taken at their worst instead.
constexpr double NEGLIGIBLE = 1e-9;
// Far above the rounding of the series.
constexpr double ROUNDING_PER_FACTOR = 1e-11;

// Bounds on the share of a box where something holds.
struct Chance {
    double low, high;
};

// sin(pi x) by Taylor's series, after an exact reduction: good to a few roundoffs.
INLINE double sin_pi(double x) {
    x -= 2.0 * rint(0.5 * x);
    if (fabs(x) > 0.5) x = (x > 0 ? 1.0 : -1.0) - x;
    double angle = PI * x, square = angle * angle, sine = 1.0;
#pragma unroll
    for (int k = 22; k > 0; k -= 2) sine = fma(sine * square, -1.0 / (k * (k + 1)), 1.0);
    return sine * angle;
}

// At least the chance beyond `limit`, because uniform numbers are strictly sub-Gaussian.
INLINE double normal_tail(double limit, double variance) {
    if (fabs(limit) == 1.0) return 0.0;
    double power = 1.0 + limit * limit / (2.0 * variance) / 64.0;
    for (int squarings = 0; squarings < 6; squarings++) power *= power;
    return (1.0 + 1e-6) / power + 1e-300;
}

// Sums terms until the rest is small beside the gap between the two chances.
INLINE Chance series(const double* factors, const double* inverses, u32 count, Chance limits) {
    Chance chance = {0.5 + limits.low / 2.0, 0.5 + limits.high / 2.0};
    double rest = 1.0;
    for (u32 done = 0; done < MAX_TERMS; done += blockDim.x) {
        double k = done + threadIdx.x + 1, inverse = 1.0 / k, product = inverse * (1.0 / PI);
        for (u32 axis = 0; axis < count; axis++)
            if (factors[axis] != 0) product *= sin_pi(k * factors[axis]) * inverse * inverses[axis];
        chance.low += block_sum(sin_pi(k * limits.low) * product);
        chance.high += block_sum(sin_pi(k * limits.high) * product);

        double squared_bound = 1.0, decay = 0.0;
        FOR_BLOCK(axis, count) {
            double angle = (done + blockDim.x) * PI * factors[axis];
            double share = 1.0 / (3.0 + angle * angle);
            squared_bound *= 3.0 * share;
            decay += angle * angle * share;
        }
        squared_bound = reduce(squared_bound, [](double a, double b) { return a * b; });
        rest = sqrt(squared_bound) / (PI * block_sum(decay));
        if (rest < 0.02 * (chance.high - chance.low) + 1e-7) break;
    }
    double error = 1.001 * rest + ROUNDING_PER_FACTOR * (count + 1);
    return {chance.low - error, chance.high + error};
}

// For uniform `t` in [-1, 1]: at most the chance that `sum(factors[i] t[i])` is below `limits.low`,
// and at least the chance that it is at most `limits.high`. The factors are magnitudes, written
// with FOR_BLOCK. Both arrays are overwritten.
INLINE Chance uniform_sum(double* factors, double* inverses, u32 count, Chance limits) {
    double total = 0;
    FOR_BLOCK(axis, count) total += factors[axis];
    total = block_sum(total);
    if (!(1e-200 <= total && total < 1e200))
        return {limits.low > 2.0 * total ? 1.0 : 0.0, limits.high >= -2.0 * total ? 1.0 : 0.0};

    // Scaling is a little generous, so that the sum stays within -1 and 1 despite rounding.
    double scale = (1.0 - 1e-9) / total, slack = 0, variance = 0;
    FOR_BLOCK(axis, count) {
        double factor = factors[axis] * scale;
        if (factor < NEGLIGIBLE) {
            slack += factor;
            factors[axis] = 0;
        } else {
            variance += factor * factor * (1.0 / 3.0);
            factors[axis] = factor;
            inverses[axis] = 1.0 / (PI * factor);
        }
    }
    slack = block_sum(slack) + 1e-12;
    variance = block_sum(variance);
    __syncthreads();
    limits = {fmin(fmax(limits.low * scale - slack, -1.0), 1.0),
              fmax(fmin(limits.high * scale + slack, 1.0), -1.0)};
    Chance chance = series(factors, inverses, count, limits);
    __syncthreads();

    if (limits.low > 0)
        chance.low = fmax(chance.low, 1.0 - normal_tail(limits.low, variance) - 1.2e-16);
    if (limits.high < 0) chance.high = fmin(chance.high, normal_tail(limits.high, variance));
    return {fmin(fmax(chance.low, 0.0), 1.0), fmax(fmin(chance.high, 1.0), 0.0)};
}
