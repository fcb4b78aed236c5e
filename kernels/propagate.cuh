// Pushes one box through a program. src/backend/cpu/boxes/propagate.rs has the argument.
//
// Each column's value is within `spread` of `centre + sum(row[k] e[k])`, for some `e` in [-1, 1]
// that all columns share. The first rows stand for the box's axes, and the others for the errors of
// activations. The coordinates' own rows are diagonal, so only `reach` is kept of them.
#pragma once

#include "program.cuh"

// A larger size is not trusted: products of two could overflow.
constexpr double LARGEST = 1e150;

// A thread sums this many rows for this many outputs at once.
constexpr u32 TILE = 4;

struct Forms {
    // How many rows stand for axes: all of them, or none. How many may stand for errors.
    u32 axes, most_errors;
    // Whether an activation that is not straight keeps a slope, rather than becoming a constant interval.
    bool has_slopes;
    u32 rows;
    // Rows hold the `pitch` columns from `origin`, the first that is no coordinate.
    u32 origin, pitch;
    double* matrix;
    // For each column. A size adds up all its magnitudes, and is 0 if the column is exactly 0.
    // A swing adds up the rows' magnitudes.
    double *centre, *spread, *size, *swing;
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
        return spread[column] + allowance(column) + swing[column];
    }
};

INLINE u32 list_live(const Forms& forms, const Layer& layer) {
    u32 count = 0;
    for (u32 base = layer.read_start; base < layer.read_end; base += blockDim.x) {
        u32 column = base + threadIdx.x;
        bool is_live = column < layer.read_end && forms.size[column] != 0;
        u32 place = number(is_live, count);
        if (is_live) forms.live[place] = column;
    }
    __syncthreads();
    return count;
}

INLINE void multiply_constants(const Forms& forms, const Program& program, const Layer& layer,
                               u32 live) {
    FOR_BLOCK(output, layer.outputs) {
        const double* weights = program.weights + layer.weights + output;
        u32 own = layer.first + output;
        double centre = program.bias[own], spread = 0, terms = fabs(centre);
        for (u32 index = 0; index < live; index++) {
            u32 column = forms.live[index];
            double weight = __ldg(weights + (column - layer.read_start) * layer.stride);
            centre = fma(weight, forms.centre[column], centre);
            spread = fma(fabs(weight), forms.spread[column], spread);
            terms = fma(fabs(weight), forms.size[column], terms);
        }
        // A sum of nothing stays exactly 0. Sizes are at least TINY, so a product cannot vanish.
        double error = program.error[own];
        if (terms + error > 0) error += TINY;
        forms.centre[own] = centre;
        forms.spread[own] = spread + fma(terms, 2.0 * layer.rounding, error);
    }
}

// Neighbouring threads take neighbouring outputs of the same rows. Among the columns that the layer
// reads, the error rows from `fresh` on are 0 but at their sources.
INLINE void multiply_rows(const Forms& forms, const Program& program, const Layer& layer, u32 live,
                          u32 fresh) {
    // Coordinates are always live, and come first.
    u32 coordinates = lesser(layer.read_end, forms.origin) - lesser(layer.read_start, forms.origin);
    u32 across = (layer.outputs + TILE - 1) / TILE, down = (forms.rows + TILE - 1) / TILE;
    FOR_BLOCK(tile, across * down) {
        u32 top = tile / across * TILE, left = tile % across * TILE;
        const double* weights = program.weights + layer.weights + left;
        const double* inputs[TILE];
        double sums[TILE][TILE];
#pragma unroll
        for (u32 i = 0; i < TILE; i++) {
            u32 row = lesser(top + i, forms.rows - 1);
            inputs[i] = &forms.at(row, forms.origin);
            bool is_axis = row < forms.axes;
            u32 only = is_axis ? row : top >= fresh ? forms.sources[row - forms.axes] : ~0u;
            bool is_read = layer.read_start <= only && only < layer.read_end;
            double value = !is_read ? 0.0 : is_axis ? forms.reach[row] : forms.at(row, only);
#pragma unroll
            for (u32 j = 0; j < TILE; j++)
                sums[i][j] = is_read ? value * weights[(only - layer.read_start) * layer.stride + j] : 0.0;
        }
#pragma unroll 2
        for (u32 index = top >= fresh ? live : coordinates; index < live; index++) {
            u32 column = forms.live[index];
            auto pairs = (const double2*)(weights + (column - layer.read_start) * layer.stride);
            double2 a = __ldg(pairs), b = __ldg(pairs + 1);
            double weight[TILE] = {a.x, a.y, b.x, b.y};
#pragma unroll
            for (u32 i = 0; i < TILE; i++) {
                double input = inputs[i][column - forms.origin];
#pragma unroll
                for (u32 j = 0; j < TILE; j++) sums[i][j] = fma(weight[j], input, sums[i][j]);
            }
        }
#pragma unroll
        for (u32 i = 0; i < TILE; i++)
#pragma unroll
            for (u32 j = 0; j < TILE; j++)
                if (top + i < forms.rows && left + j < layer.outputs)
                    forms.at(top + i, layer.first + left + j) = sums[i][j];
    }
}

// Sets a column's swing and size, and says whether they can be trusted.
INLINE bool measure(const Forms& forms, u32 column) {
    double swing = 0;
    for (u32 row = 0; row < forms.rows; row++) swing += fabs(forms.at(row, column));
    forms.swing[column] = swing;
    forms.size[column] = swing + fabs(forms.centre[column]) + forms.spread[column];
    return forms.size[column] < LARGEST;
}

// Applies a ReLU. If its sign is open, it lies between `slope * z` and `slope * z + gap`: then the
// result is true, and half the gap, which is not yet in the spread, replaces the swing.
INLINE bool rectify(const Forms& forms, u32 column) {
    double centre = forms.centre[column], radius = forms.radius(column);
    double low = centre - radius, high = centre + radius;
    if (high <= 0) forms.size[column] = 0;
    if (high <= 0 || low >= 0) return false;
    double slope = forms.has_slopes ? high / (high - low) : 0.0;
    double half_gap = fmax(-slope * low, (1.0 - slope) * high) / 2.0;
    double allowance = forms.allowance(column) + TINY;
    forms.centre[column] = slope * centre + half_gap;
    forms.spread[column] = slope * forms.spread[column] + allowance;
    forms.size[column] = slope * forms.size[column] + 2.0 * half_gap + allowance;
    forms.swing[column] = half_gap;
    for (u32 row = 0; row < forms.rows; row++) forms.at(row, column) *= slope;
    return true;
}

// Puts a curve within a band. If that is worth a row, the result is true, as that of `rectify`.
INLINE bool bend(const Forms& forms, const Curve& curve, u32 column) {
    double centre = forms.centre[column], radius = forms.radius(column);
    double low = centre - radius, high = centre + radius;
    bool keeps_slope = forms.has_slopes || (forms.axes > 0 && curve.is_straight(low, high));
    Band band = curve.band(low, high, !keeps_slope);
    double steepness = fabs(band.slope), offset = fabs(band.offset), growth = 1 + 8 * ROUNDOFF;
    double allowance = steepness * forms.allowance(column) + 4.0 * ROUNDOFF * offset;
    double size = (steepness * forms.size[column] + offset + band.reach + allowance) * growth;
    bool is_open = band.reach > 1e-9 * size;
    forms.centre[column] = band.slope * centre + band.offset;
    forms.spread[column] =
        (steepness * forms.spread[column] + allowance + (is_open ? 0.0 : band.reach)) * growth;
    forms.size[column] = size;
    forms.swing[column] = band.reach;
    for (u32 row = 0; row < forms.rows; row++) forms.at(row, column) *= band.slope;
    return is_open;
}

// Measures and activates a layer's columns, and gives their errors rows while there are any left.
INLINE bool activate(Forms& forms, const Program& program, const Layer& layer) {
    u32 known = forms.rows - forms.axes, errors = known, end = layer.first + layer.outputs;
    bool is_trusted = true;
    for (u32 base = layer.first; base < end; base += blockDim.x) {
        u32 column = base + threadIdx.x;
        if (column < end) is_trusted &= measure(forms, column);
        bool is_open = column < end && program.rectified[column] && rectify(forms, column);
        if (column < end && layer.curve.shape != NO_CURVE) is_open = bend(forms, layer.curve, column);
        u32 error = number(is_open, errors);
        if (is_open && error < forms.most_errors) forms.sources[error] = column;
        else if (is_open) forms.spread[column] += forms.swing[column];
    }
    if (__syncthreads_or(!is_trusted)) return false;
    errors = lesser(errors, forms.most_errors);
    for (u32 error = known; error < errors; error++) {
        u32 source = forms.sources[error];
        for (u32 column = forms.origin + threadIdx.x; column < end; column += blockDim.x)
            forms.at(forms.axes + error, column) = column == source ? forms.swing[source] : 0.0;
    }
    if (threadIdx.x == 0) forms.rows = forms.axes + errors;
    __syncthreads();
    return true;
}

// Runs every layer from the coordinates' centres and reaches. False if a value grew too large.
INLINE bool propagate(Forms& forms, const Program& program) {
    if (threadIdx.x == 0) forms.rows = forms.axes;
    FOR_BLOCK(axis, forms.origin) {
        forms.spread[axis] = forms.axes == 0 ? forms.reach[axis] : 0.0;
        forms.size[axis] = fabs(forms.centre[axis]) + forms.reach[axis];
    }
    __syncthreads();
    // The columns that the current stage may read, and the first rows made in it and before it.
    u32 visible = 0, current = forms.axes, fresh = forms.axes;
    for (u32 index = 0; index < program.layer_count; index++) {
        const Layer& layer = program.layers[index];
        if (layer.read_end > visible) {
            visible = layer.first;
            fresh = current;
            current = forms.rows;
        }
        u32 live = list_live(forms, layer);
        multiply_constants(forms, program, layer, live);
        multiply_rows(forms, program, layer, live, fresh);
        __syncthreads();
        if (!activate(forms, program, layer)) return false;
    }
    return true;
}
