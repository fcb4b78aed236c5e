// The cells that one block bounds together, and their product with a layer's weights.
//
// Each cell has a slot in scratch memory, or two if a silhouette may cross it. One warp at a time
// works on a slot, and the whole block on a product, so that all slots share each weight.
#pragma once

#include "program.cuh"
#include "record.cuh"
#include "scene.cuh"
#include "uniform_sum.cuh"

// Eight rows of one column. Going forward, a slot's first group starts with the centre and ends with the
// remainder and the size, and slopes fill the first `LINEAR` rows of all. Going back, each row has a target.
constexpr u32 ROWS = 8, LINEAR = 6, REMAINDER = 6, SIZE = 7;
struct alignas(16) Group {
    float rows[ROWS];
};

// A column's distance from its plane is `slope` times that of its sum's terms, give or take `penalty`.
struct alignas(16) Line {
    float slope, penalty;
    // The part of the penalty that is due to rounding, and how much the penalty moves open comparisons.
    float rounding, exposure;
};

// The undecided volume that a round has found, and the part of it that float32 is too coarse for.
struct Doubts {
    u64 all, rounded;
};

struct Bound {
    Program program;
    Scene scene;
    // A cell's axes, and how many of them have slopes: all or none.
    u64 axes, slopes;
    // Whether an activation that is not straight keeps a slope, and whether errors may cancel.
    u64 has_slopes, is_affine, whole_boxes;
    // A slot's groups going forward and going back, a cell's slots, and a block's cells.
    u64 groups, back_groups, cases, cells;
    // The threads that share a group in a product, each with four outputs.
    u64 across;
    // Each layer's weights, output by output with the reads padded to 8, and where each layer's start.
    const float* transposed;
    const u64* transposed_starts;
    // For each coordinate, a guide to how much it matters. For each axis, whether it moves a shape.
    const float* influences;
    const u8* moves_shapes;
    const Record* records;
    const u32* codes;
    // The places of the cells to halve. Null stands for the cube itself, unhalved.
    const u32* parents;
    u64 count;
    // Two for each parent.
    Record* halves;
    Doubts* doubts;
    float* scratch;
    u64 slot_words;
};

struct Summary {
    // Whether every size is below `LARGEST`, and whether a silhouette divides the cell.
    u32 is_trusted, is_divided;
    // The columns to tighten.
    u32 targets;
    // Bounds on the share of the cell that is inside that silhouette.
    Chance inside;
};

// The engine's backend/cuda/bound.rs adds up the same lengths.
struct Slot {
    const Bound& job;
    float* words;

    INLINE Slot(const Bound& job, u32 index)
        : job(job), words(job.scratch + (blockIdx.x * job.cells * job.cases + index) * job.slot_words) {}

    INLINE u32 columns() const { return job.program.columns; }
    INLINE Group* values(u32 group = 0) const { return (Group*)words + group * columns(); }
    INLINE Group* factors(u32 group) const { return values(job.groups + group); }
    INLINE Line* lines() const { return (Line*)factors(job.back_groups); }
    INLINE u32* targets() const { return (u32*)(lines() + columns()); }
    // Only a block's first slot uses this: the columns that a product reads.
    INLINE u32* live() const { return targets() + columns(); }
    INLINE Summary& summary() const { return *(Summary*)(live() + columns()); }

    enum AxisArray : u32 { CENTRES, REACHES, SCORES, PARTS, INVERSES, AXIS_ARRAYS };
    INLINE float* along(AxisArray array) const { return (float*)(&summary() + 1) + array * (u32)job.axes; }

    // For each comparison and then each node of the formula: its truth, whether the result depends on it,
    // and its chance.
    struct Verdict {
        Truth truth;
        u32 matters;
        Chance chance;
    };
    INLINE Verdict* comparisons() const { return (Verdict*)along(AXIS_ARRAYS); }
    INLINE Verdict* nodes() const { return comparisons() + job.program.comparisons; }

    INLINE float& centre(u32 column) const { return values()[column].rows[0]; }
    INLINE float& remainder(u32 column) const { return values()[column].rows[REMAINDER]; }
    // The sum of a column's magnitudes. It is 0 only if the column is exactly 0.
    INLINE float& size(u32 column) const { return values()[column].rows[SIZE]; }
    INLINE float& slope(u32 axis, u32 column) const {
        return values((axis + 1) / LINEAR)[column].rows[(axis + 1) % LINEAR];
    }

    INLINE float swing(u32 column) const {
        float swing = 0;
        for (u32 axis = 0; axis < job.slopes; axis++) swing += fabsf(slope(axis, column));
        return swing;
    }

    // The remainder, with the rounding of any sum over the column's rows.
    INLINE float slack(u32 column) const {
        return fmaf(size(column), ((u32)job.slopes + 8) * SINGLE_ROUNDOFF, remainder(column));
    }

    INLINE float radius(u32 column) const { return swing(column) + slack(column); }
};

// Runs the statement after it for each of a block's slots, a warp for each.
#define FOR_SLOTS(index, slots) for (u32 index = threadIdx.x / WARP; index < (slots); index += blockDim.x / WARP)

// A product takes this many columns at a time through shared memory.
constexpr u32 DEPTH = 16;
constexpr u32 MOST_ACROSS = 32, FEWEST_ACROSS = 8;

struct Stage {
    float4 weights[DEPTH][MOST_ACROSS];
    Group inputs[DEPTH][MAX_THREADS / FEWEST_ACROSS];
};

// It reads `reads` columns from `read_start`, each with `stride` weights, and writes `outputs` from `first`.
struct Product {
    const float* weights;
    u32 stride, read_start, reads, first, outputs;
};

// Lists the columns that are not 0 in all of the slots.
template <bool IS_FORWARD> INLINE u32 list_live(const Bound& job, const Product& product, u32 slots) {
    u32 count = 0;
    for (u32 base = 0; base < product.reads; base += blockDim.x) {
        u32 read = base + threadIdx.x, column = product.read_start + read;
        bool is_live = false;
        for (u32 index = 0; index < slots && read < product.reads && !is_live; index++) {
            Slot slot(job, index);
            if (IS_FORWARD) is_live = slot.size(column) != 0;
            u32 groups = IS_FORWARD || slot.lines()[column].slope == 0 ? 0 : job.back_groups;
            for (u32 group = 0; group < groups; group++) {
                Group own = slot.factors(group)[column];
#pragma unroll
                for (u32 row = 0; row < ROWS; row++) is_live |= own.rows[row] != 0;
            }
        }
        u32 place = number(is_live, count);
        if (is_live) Slot(job, 0).live()[place] = read;
    }
    return count;
}

// Each thread adds up one group for four outputs.
template <bool IS_FORWARD>
INLINE void add_stage(const Stage& stage, u32 depth, u32 x, u32 y, float (&sums)[4][ROWS]) {
#pragma unroll 4
    for (u32 k = 0; k < depth; k++) {
        float4 four = stage.weights[k][x];
        Group input = stage.inputs[k][y];
        float weights[4] = {four.x, four.y, four.z, four.w};
#pragma unroll
        for (u32 j = 0; j < 4; j++)
#pragma unroll
            for (u32 row = 0; row < ROWS; row++) {
                float weight = IS_FORWARD && row >= LINEAR ? fabsf(weights[j]) : weights[j];
                sums[j][row] = fmaf(weight, input.rows[row], sums[j][row]);
            }
    }
}

// Forward, it sets the values of the outputs. Back, it adds to their factors.
// Zeros change no sum, so no slot's result depends on the others.
template <bool IS_FORWARD> INLINE void multiply(const Bound& job, Stage& stage, const Product& product, u32 slots) {
    __syncthreads();
    u32 count = list_live<IS_FORWARD>(job, product, slots);
    const u32* live = Slot(job, 0).live();
    u32 across = job.across, x = threadIdx.x % across, y = threadIdx.x / across, down = blockDim.x / across;
    u32 each = IS_FORWARD ? job.groups : job.back_groups;
    for (u32 top = 0; top < slots * each && (IS_FORWARD || count > 0); top += down) {
        bool has_group = top + y < slots * each;
        Slot slot(job, (top + y) / each);
        Group* own = IS_FORWARD ? slot.values((top + y) % each) : slot.factors((top + y) % each);
        for (u32 left = 0; left < product.outputs; left += 4 * across) {
            u32 output = left + 4 * x;
            float sums[4][ROWS] = {};
            for (u32 done = 0; done < count; done += DEPTH) {
                u32 depth = lesser(DEPTH, count - done);
                __syncthreads();
                for (u32 k = y; k < depth && output < product.outputs; k += down)
                    stage.weights[k][x] =
                        __ldg((const float4*)(product.weights + (u64)live[done + k] * product.stride + output));
                for (u32 k = x; k < depth && has_group; k += across) {
                    u32 column = product.read_start + live[done + k];
                    Group input = own[column];
                    float slope = IS_FORWARD ? 1.0f : slot.lines()[column].slope;
#pragma unroll
                    for (u32 row = 0; row < ROWS; row++) input.rows[row] *= slope;
                    stage.inputs[k][y] = input;
                }
                __syncthreads();
                if (has_group && output < product.outputs) add_stage<IS_FORWARD>(stage, depth, x, y, sums);
            }
#pragma unroll
            for (u32 j = 0; j < 4; j++) {
                if (!has_group || output + j >= product.outputs) continue;
                Group sum = IS_FORWARD ? Group{} : own[product.first + output + j];
#pragma unroll
                for (u32 row = 0; row < ROWS; row++) sum.rows[row] += sums[j][row];
                own[product.first + output + j] = sum;
            }
        }
    }
}
