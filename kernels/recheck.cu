// Runs a box's samples that float32 left open again, in float64 midpoint-radius arithmetic.

#include "samples.cuh"

// A sample stands for the points within this distance of it in each coordinate.
constexpr double BLUR = 8.0 * ROUNDOFF;
// Exceeds anything lost to underflow. Its product with any weight other than 0 is a normal number.
constexpr double MINUTE = 1e-120;
// A block runs this many samples at once, so that they share each read of a weight.
constexpr u32 RECHECK_TILE = 8;

// The radius includes the rounding of any sum that the value is a term of. It is 0 or at least
// MINUTE, so its product with a weight cannot vanish.
struct alignas(16) Ball {
    double middle, radius;
};

INLINE Ball as_term(const Samples& job, double middle, double radius) {
    return {middle, fma(job.rounding, fabs(middle) + radius, radius)};
}

// Adds a column's bias to its sum, and applies any activation.
INLINE Ball finish(const Samples& job, const Curve<double>& curve, u32 column, Ball sum) {
    double bias = job.bias[column], error = job.error[column];
    // A sum of nothing stays exactly 0, and so does a ReLU that is off: that decides ties.
    bool is_curved = curve.shape != NO_CURVE;
    if (sum.radius == 0 && bias == 0 && error == 0 && !is_curved) return {0.0, 0.0};
    double middle = sum.middle + bias;
    double radius = sum.radius + fma(job.rounding, fabs(bias) + error, error + MINUTE);
    if (!(fabs(middle) + radius < 1e300)) return {0.0, __longlong_as_double(0x7ffll << 52)};
    if (job.program.rectified[column]) {
        if (middle + radius <= 0) return {0.0, 0.0};
        middle = fmax(middle, 0.0);
    }
    if (is_curved) {
        middle = curve.at(middle).value;
        radius = fma(curve.steepest, radius, curve.error(middle));
    }
    return as_term(job, middle, radius);
}

INLINE void recheck_layer(const Samples& job, const Layer& layer, Turns& turns, Ball* values) {
    u32 output = turns.first_task(layer, (layer.outputs + WARP - 1) / WARP * WARP);
    for (; output < layer.outputs; output += turns.workers) {
        Ball sums[RECHECK_TILE] = {};
        const double* weights = job.weights + layer.weights + output;
        for (u32 column = layer.read_start; column < layer.read_end; column++) {
            double weight = __ldg(weights);
#pragma unroll
            for (u32 i = 0; i < RECHECK_TILE; i++) {
                Ball input = values[column * RECHECK_TILE + i];
                sums[i] = {fma(weight, input.middle, sums[i].middle),
                           fma(fabs(weight), input.radius, sums[i].radius)};
            }
            weights += layer.stride;
        }
        u32 column = layer.first + output;
#pragma unroll
        for (u32 i = 0; i < RECHECK_TILE; i++) values[column * RECHECK_TILE + i] = sums[i];
#pragma unroll 1
        for (u32 at = column * RECHECK_TILE; at < (column + 1) * RECHECK_TILE; at++)
            values[at] = finish(job, layer.precise_curve, column, values[at]);
    }
}

KERNEL __launch_bounds__(MAX_THREADS, 2) recheck(const Samples job) {
    const Program& program = job.program;
    Ball* values = (Ball*)job.scratch + blockIdx.x * program.columns * RECHECK_TILE;
    u32 unsure = job.counts->unsure, place = threadIdx.x % RECHECK_TILE;
    for (u32 base = blockIdx.x * RECHECK_TILE; base < unsure; base += gridDim.x * RECHECK_TILE) {
        u32 sample = job.unsure[lesser(base + place, unsure - 1)];
        Draw draw = job.draw(sample);
        FOR_BLOCK(item, program.dimension * RECHECK_TILE)
            values[item] = as_term(job, job.position(draw, item / RECHECK_TILE) * (double)SIDE_UNIT, BLUR);
        Turns turns = {blockDim.x, threadIdx.x};
        for (u32 index = 0; index < program.layer_count; index++)
            recheck_layer(job, program.layers[index], turns, values);
        __syncthreads();
        if (threadIdx.x < RECHECK_TILE && base + place < unsure) {
            Truth truth = program.truth(0, [&](u32 comparison) {
                Ball own = values[(program.first_comparison() + comparison) * RECHECK_TILE + place];
                return program.compare(comparison, own.middle - own.radius, own.middle + own.radius);
            });
            if (truth == OPEN) atomicAdd(&job.counts->undecided, 1u);
            if (truth == YES) {
                atomicAdd(&job.counts->violating, 1u);
                atomicOr(&job.violations[sample / WARP], 1u << sample % WARP);
            }
        }
        __syncthreads();
    }
}
