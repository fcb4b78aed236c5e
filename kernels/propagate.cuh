// Pushes one box through a program. The engine's backend/cpu/boxes/zonotope.rs has the argument.
//
// Each column's value is within `remainder` of `centre + sum(row[k] e[k])`, for some `e` in [-1, 1]
// that all columns share. The first rows stand for the box's axes, and the others for the errors of
// activations. The coordinates' own rows are diagonal, so only `reach` is kept of them.
#pragma once

#include "program.cuh"

// A larger size is not trusted: products of two could overflow.
constexpr double LARGEST = 1e150;

// A thread sums this many rows for this many outputs at once.
constexpr u32 TILE = 4;

struct Zonotope {
    // How many rows stand for axes: all of them, or none. How many may stand for errors.
    u32 axes, most_errors;
    // Whether an activation that is not straight keeps a slope, rather than becoming a constant interval.
    bool has_slopes;
    u32 rows;
    // Rows hold the `pitch` columns from `origin`, the first that is no coordinate.
    u32 origin, pitch;
    double* matrix;
    // For each column. A size adds up all its magnitudes, and is 0 if the column is exactly 0.
    // A variation adds up the rows' magnitudes.
    double *centre, *remainder, *size, *variation;
    // For each axis.
    double* reach;
    // The columns that a layer reads and that are not 0.
    u32* live;
    // For each error row, the column of its neuron.
    u32* sources;

    INLINE double& at(u32 row, u32 column) const {
        return matrix[(u64)row * pitch + (column - origin)];
    }

    // Covers the rounding of any sum over one column's rows, or of scaling them all.
    INLINE double allowance(u32 column) const {
        return 4.0 * (rows + axes + 9) * ROUNDOFF * size[column];
    }

    INLINE double radius(u32 column) const {
        return remainder[column] + allowance(column) + variation[column];
    }
};

INLINE u32 list_live(const Zonotope& zonotope, const Layer& layer) {
    u32 count = 0;
    for (u32 base = layer.read_start; base < layer.read_end; base += blockDim.x) {
        u32 column = base + threadIdx.x;
        bool is_live = column < layer.read_end && zonotope.size[column] != 0;
        u32 place = number(is_live, count);
        if (is_live) zonotope.live[place] = column;
    }
    __syncthreads();
    return count;
}

INLINE void multiply_constants(const Zonotope& zonotope, const Program& program, const Layer& layer,
                               u32 live) {
    FOR_BLOCK(output, layer.outputs) {
        const double* weights = program.weights + layer.weights + output;
        u32 own = layer.first + output;
        double centre = program.bias[own], remainder = 0, terms = fabs(centre);
        for (u32 index = 0; index < live; index++) {
            u32 column = zonotope.live[index];
            double weight = __ldg(weights + (column - layer.read_start) * layer.stride);
            centre = fma(weight, zonotope.centre[column], centre);
            remainder = fma(fabs(weight), zonotope.remainder[column], remainder);
            terms = fma(fabs(weight), zonotope.size[column], terms);
        }
        // A sum of nothing stays exactly 0. Sizes are at least TINY, so a product cannot vanish.
        double error = program.error[own];
        if (terms + error > 0) error += TINY;
        zonotope.centre[own] = centre;
        zonotope.remainder[own] = remainder + fma(terms, 2.0 * layer.rounding, error);
    }
}

// Neighbouring threads take neighbouring outputs of the same rows. Among the columns that the layer
// reads, the error rows from `fresh` on are 0 but at their sources.
INLINE void multiply_rows(const Zonotope& zonotope, const Program& program, const Layer& layer, u32 live,
                          u32 fresh) {
    // Coordinates are always live, and come first.
    u32 coordinates = lesser(layer.read_end, zonotope.origin) - lesser(layer.read_start, zonotope.origin);
    u32 across = (layer.outputs + TILE - 1) / TILE, down = (zonotope.rows + TILE - 1) / TILE;
    FOR_BLOCK(tile, across * down) {
        u32 top = tile / across * TILE, left = tile % across * TILE;
        const double* weights = program.weights + layer.weights + left;
        const double* inputs[TILE];
        double sums[TILE][TILE];
#pragma unroll
        for (u32 i = 0; i < TILE; i++) {
            u32 row = lesser(top + i, zonotope.rows - 1);
            inputs[i] = &zonotope.at(row, zonotope.origin);
            bool is_axis = row < zonotope.axes;
            u32 only = is_axis ? row : top >= fresh ? zonotope.sources[row - zonotope.axes] : ~0u;
            bool is_read = layer.read_start <= only && only < layer.read_end;
            double value = !is_read ? 0.0 : is_axis ? zonotope.reach[row] : zonotope.at(row, only);
#pragma unroll
            for (u32 j = 0; j < TILE; j++)
                sums[i][j] = is_read ? value * weights[(only - layer.read_start) * layer.stride + j] : 0.0;
        }
#pragma unroll 2
        for (u32 index = top >= fresh ? live : coordinates; index < live; index++) {
            u32 column = zonotope.live[index];
            auto pairs = (const double2*)(weights + (column - layer.read_start) * layer.stride);
            double2 a = __ldg(pairs), b = __ldg(pairs + 1);
            double weight[TILE] = {a.x, a.y, b.x, b.y};
#pragma unroll
            for (u32 i = 0; i < TILE; i++) {
                double input = inputs[i][column - zonotope.origin];
#pragma unroll
                for (u32 j = 0; j < TILE; j++) sums[i][j] = fma(weight[j], input, sums[i][j]);
            }
        }
#pragma unroll
        for (u32 i = 0; i < TILE; i++)
#pragma unroll
            for (u32 j = 0; j < TILE; j++)
                if (top + i < zonotope.rows && left + j < layer.outputs)
                    zonotope.at(top + i, layer.first + left + j) = sums[i][j];
    }
}

// Sets a column's variation and size, and says whether they can be trusted.
INLINE bool measure(const Zonotope& zonotope, u32 column) {
    double variation = 0;
    for (u32 row = 0; row < zonotope.rows; row++) variation += fabs(zonotope.at(row, column));
    zonotope.variation[column] = variation;
    zonotope.size[column] = variation + fabs(zonotope.centre[column]) + zonotope.remainder[column];
    return zonotope.size[column] < LARGEST;
}

// Applies a ReLU. If its sign is open, it lies between `slope * z` and `slope * z + gap`: then the
// result is true, and half the gap, which is not yet in the remainder, replaces the variation.
INLINE bool rectify(const Zonotope& zonotope, u32 column) {
    double centre = zonotope.centre[column], radius = zonotope.radius(column);
    double low = centre - radius, high = centre + radius;
    if (high <= 0) zonotope.size[column] = 0;
    if (high <= 0 || low >= 0) return false;
    double slope = zonotope.has_slopes ? high / (high - low) : 0.0;
    double half_gap = fmax(-slope * low, (1.0 - slope) * high) / 2.0;
    double allowance = zonotope.allowance(column) + TINY;
    zonotope.centre[column] = slope * centre + half_gap;
    zonotope.remainder[column] = slope * zonotope.remainder[column] + allowance;
    zonotope.size[column] = slope * zonotope.size[column] + 2.0 * half_gap + allowance;
    zonotope.variation[column] = half_gap;
    for (u32 row = 0; row < zonotope.rows; row++) zonotope.at(row, column) *= slope;
    return true;
}

// Puts a curve within a band. If that is worth a row, the result is true, as that of `rectify`.
INLINE bool bend(const Zonotope& zonotope, const Curve& curve, u32 column) {
    double centre = zonotope.centre[column], radius = zonotope.radius(column);
    double low = centre - radius, high = centre + radius;
    bool keeps_slope = zonotope.has_slopes || (zonotope.axes > 0 && curve.is_straight(low, high));
    Band band = curve.band(low, high, !keeps_slope);
    double steepness = fabs(band.slope), offset = fabs(band.offset), growth = 1 + 8 * ROUNDOFF;
    double allowance = steepness * zonotope.allowance(column) + 4.0 * ROUNDOFF * offset;
    double size = (steepness * zonotope.size[column] + offset + band.reach + allowance) * growth;
    bool is_open = band.reach > 1e-9 * size;
    zonotope.centre[column] = band.slope * centre + band.offset;
    zonotope.remainder[column] =
        (steepness * zonotope.remainder[column] + allowance + (is_open ? 0.0 : band.reach)) * growth;
    zonotope.size[column] = size;
    zonotope.variation[column] = band.reach;
    for (u32 row = 0; row < zonotope.rows; row++) zonotope.at(row, column) *= band.slope;
    return is_open;
}

// Measures and activates a layer's columns, and gives their errors rows while there are any left.
INLINE bool activate(Zonotope& zonotope, const Program& program, const Layer& layer) {
    u32 known = zonotope.rows - zonotope.axes, errors = known, end = layer.first + layer.outputs;
    bool is_trusted = true;
    for (u32 base = layer.first; base < end; base += blockDim.x) {
        u32 column = base + threadIdx.x;
        if (column < end) is_trusted &= measure(zonotope, column);
        bool is_open = column < end && program.rectified[column] && rectify(zonotope, column);
        if (column < end && layer.curve.shape != NO_CURVE) is_open = bend(zonotope, layer.curve, column);
        u32 error = number(is_open, errors);
        if (is_open && error < zonotope.most_errors) zonotope.sources[error] = column;
        else if (is_open) zonotope.remainder[column] += zonotope.variation[column];
    }
    if (__syncthreads_or(!is_trusted)) return false;
    errors = lesser(errors, zonotope.most_errors);
    for (u32 error = known; error < errors; error++) {
        u32 source = zonotope.sources[error];
        for (u32 column = zonotope.origin + threadIdx.x; column < end; column += blockDim.x)
            zonotope.at(zonotope.axes + error, column) = column == source ? zonotope.variation[source] : 0.0;
    }
    if (threadIdx.x == 0) zonotope.rows = zonotope.axes + errors;
    __syncthreads();
    return true;
}

// Runs every layer from the coordinates' centres and reaches. False if a value grew too large.
INLINE bool propagate(Zonotope& zonotope, const Program& program) {
    if (threadIdx.x == 0) zonotope.rows = zonotope.axes;
    FOR_BLOCK(axis, zonotope.origin) {
        zonotope.remainder[axis] = zonotope.axes == 0 ? zonotope.reach[axis] : 0.0;
        zonotope.size[axis] = fabs(zonotope.centre[axis]) + zonotope.reach[axis];
    }
    __syncthreads();
    // The columns that the current stage may read, and the first rows made in it and before it.
    u32 visible = 0, current = zonotope.axes, fresh = zonotope.axes;
    for (u32 index = 0; index < program.layer_count; index++) {
        const Layer& layer = program.layers[index];
        if (layer.read_end > visible) {
            visible = layer.first;
            fresh = current;
            current = zonotope.rows;
        }
        u32 live = list_live(zonotope, layer);
        multiply_constants(zonotope, program, layer, live);
        multiply_rows(zonotope, program, layer, live, fresh);
        __syncthreads();
        if (!activate(zonotope, program, layer)) return false;
    }
    return true;
}
