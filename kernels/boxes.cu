// Bounds the halves of boxes, one block for each half. It leaves the frontier as it is.

#include "assess.cuh"
#include "record.cuh"

// A box's vectors stay in shared memory if they take at most this many doubles.
constexpr u32 SHARED_WORDS = 768;

struct Bound {
    Program program;
    u64 axes, most_errors, has_slopes, is_affine, whole_boxes;
    const Record* records;
    const u32* codes;
    // The slots of the boxes to halve. Null stands for the cube itself, unhalved.
    const u32* parents;
    u64 count;
    // Two for each parent.
    Record* halves;
    // Each block has `scratch_words` of it: its vectors, and then its rows.
    double* scratch;
    u64 vector_words, scratch_words;
};

// Hands out consecutive arrays. The engine's backend/cuda/bound.rs adds up the same lengths.
struct Arrays {
    u8* next;

    template <class T> INLINE void take(T*& array, u64 length) {
        array = (T*)next;
        next += length * sizeof(T);
    }
};

INLINE void lay_out(const Bound& job, double* shared, Zonotope& zonotope, Assessment& it) {
    const Program& program = job.program;
    double* own = job.scratch + blockIdx.x * job.scratch_words;
    zonotope.axes = job.axes;
    zonotope.most_errors = job.most_errors;
    zonotope.has_slopes = job.has_slopes;
    zonotope.origin = program.dimension;
    zonotope.pitch = program.columns - program.dimension;
    zonotope.matrix = own + job.vector_words;
    Arrays arrays = {(u8*)(job.vector_words <= SHARED_WORDS ? shared : own)};
    arrays.take(zonotope.centre, program.columns);
    arrays.take(zonotope.remainder, program.columns);
    arrays.take(zonotope.size, program.columns);
    arrays.take(zonotope.variation, program.columns);
    arrays.take(zonotope.reach, program.dimension);
    arrays.take(it.factors, program.dimension);
    arrays.take(it.inverses, program.dimension);
    arrays.take(it.chances, program.comparisons);
    arrays.take(it.node_chances, program.node_count);
    arrays.take(zonotope.live, program.columns);
    arrays.take(zonotope.sources, job.most_errors);
    arrays.take(it.truths, program.comparisons);
    arrays.take(it.matters, program.comparisons);
    arrays.take(it.node_truths, program.node_count);
    arrays.take(it.is_kept, program.node_count);
}

// The axis with the highest score, and the first of equals, among those that can be halved.
INLINE u32 choose_axis(const Zonotope& zonotope, const Program& program, bool has_blame) {
    u64 best = 0;
    FOR_BLOCK(axis, zonotope.origin) {
        if (zonotope.reach[axis] <= 1.0 / (1u << 31)) continue;
        double score = has_blame ? blame_of_axis(zonotope, program, axis)
                                 : zonotope.reach[axis] * program.influences[axis];
        best = greater(best, (u64)__double_as_longlong(score) >> 32 << 32 | ~axis);
    }
    return ~(u32)reduce(best, [](u64 a, u64 b) { return greater(a, b); });
}

// Thread 0 gets the whole record.
INLINE Record assess(const Bound& job, Zonotope& zonotope, const Assessment& it, u32 depth) {
    const Program& program = job.program;
    u64 units = WHOLE >> depth;
    bool is_bounded = propagate(zonotope, program), is_affine = is_bounded && job.is_affine;
    Truth truth = decide(it, zonotope, program, is_bounded);
    if (truth != OPEN) return {truth == YES ? units : 0, truth == YES ? units : 0, depth, NO_AXIS};

    Chance chance = {0.0, 1.0};
    if (is_bounded && !job.whole_boxes && zonotope.axes > 0)
        chance = formula_chance(it, zonotope, program, is_affine);
    if (is_affine) assign_blame(it, zonotope, program, job.whole_boxes);
    u32 axis = choose_axis(zonotope, program, is_affine);
    u64 high = lesser(greater((u64)ceil(chance.high * units), 1ull), units);
    return {(u64)(chance.low * units), high, depth, depth < MAX_DEPTH ? axis : NO_AXIS};
}

KERNEL __launch_bounds__(MAX_THREADS, 2) bound(const Bound job) {
    __shared__ double shared[SHARED_WORDS];
    // These are the same for every thread, and would take a third of its registers.
    __shared__ Zonotope zonotope;
    __shared__ Assessment it;
    if (threadIdx.x == 0) lay_out(job, shared, zonotope, it);
    __syncthreads();
    for (u32 half = blockIdx.x; half < job.count; half += gridDim.x) {
        u64 slot = job.parents ? job.parents[half / 2] : 0;
        u32 halved = job.parents ? job.records[slot].axis : NO_AXIS;
        u32 depth = job.parents ? job.records[slot].depth + 1 : 0;
        FOR_BLOCK(axis, zonotope.origin) {
            u32 code = job.codes[slot * zonotope.origin + axis];
            Side own = side(axis == halved ? 2 * code + half % 2 : code);
            zonotope.centre[axis] = own.centre;
            zonotope.reach[axis] = own.reach;
        }
        Record record = assess(job, zonotope, it, depth);
        if (threadIdx.x == 0) job.halves[half] = record;
        __syncthreads();
    }
}
