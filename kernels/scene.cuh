// Casts one beam of a scene over a cell of its parameters, as crates/core/src/scene does for eight.
#pragma once

#include "affine.cuh"

// A cell of a scene has at most this many axes.
constexpr int SCENE_AXES = 5;
// An obstacle that may be nearer than this can give any reading.
constexpr float TOUCHING = 1e-4f;
constexpr u32 NONE = 0xffffffffu;

// `centre + reach * x[axis]`. The axis may be `NONE`.
struct Variable {
    float centre, reach;
    u32 axis;
};

enum PartKind : u32 { LINE, LINE_WITH_GAP, DISC };

// A line has its distance, its normal's bearing, and the middle and half the width of a gap.
// A disc has x, y and its radius.
template <class Value> struct Part {
    PartKind kind;
    Value values[4];
};

enum SourceKind : u32 {
    BEAM, RECIPROCAL_BEAM, AXIS, GOAL_DISTANCE, GOAL_BEARING, GOAL_X, GOAL_Y, SPEED, TURN_RATE
};

// What decides one coordinate, which is `factor` times that plus `term`.
struct Source {
    SourceKind kind;
    // The same for beams that point the same way.
    u32 name;
    Turn direction;
    // A beam's least and greatest reading.
    float near, far, factor, term;
    // An axis, or a signal at the start of a drive.
    Variable start;

    INLINE bool is_beam() const { return kind <= RECIPROCAL_BEAM; }
};

// Without a scene, `sources` is null.
struct Scene {
    u64 part_count;
    const Part<Variable>* parts;
    // For each coordinate.
    const Source* sources;
};

// A beam's reading jumps at a silhouette. A cast takes one side of the edge that is `chosen`, and
// gives a beam on any other the range of both sides.
template <int N> struct Edges {
    u32 chosen;
    bool is_inside;
    // The lowest key that it has met, and that edge's plane, which is at least 0 inside.
    u32 lowest;
    Affine<N> plane;
};

// Whether a beam is inside both edges of a disc or a gap: 1 if so, -1 if not, and else 0.
template <int N> INLINE int side_of(const Affine<N>& first, const Affine<N>& second, u32 key, Edges<N>& edges) {
    bool is_past_first = first.low() > TINY, is_past_second = second.low() > TINY;
    if (is_past_first && is_past_second) return 1;
    if (first.high() < -TINY || second.high() < -TINY) return -1;
    if (is_past_first == is_past_second) return 0;
    key = 2 * key + is_past_first;
    if (key < edges.lowest) {
        edges.lowest = key;
        edges.plane = is_past_first ? second : first;
    }
    return key != edges.chosen ? 0 : edges.is_inside ? 1 : -1;
}

// The reading with this part added to those that gave `nearest`.
template <int N>
INLINE Affine<N> before(const Affine<N>& nearest, const Part<Affine<N>>& part, const Source& beam, u32 key,
                        Edges<N>& edges) {
    using Value = Affine<N>;
    float sine = beam.direction.sine, cosine = beam.direction.cosine;
    Value range;
    int hits = 1;
    if (part.kind == DISC) {
        const Value &x = part.values[0], &y = part.values[1], &radius = part.values[2];
        Value ahead = x.mixed(cosine, y, sine), aside = y.mixed(cosine, x, -sine);
        Value left = radius - aside, right = radius + aside;
        if (ahead.high() <= 0 || left.high() < 0 || right.high() < 0) return nearest;
        range = ahead - (radius.squared() - aside.squared()).root();
        if (range.low() >= beam.far) return nearest;
        hits = ahead.low() > 0 ? side_of(left, right, key, edges) : 0;
    } else {
        const Value &distance = part.values[0], &bearing = part.values[1];
        if (distance.low() < TOUCHING) return Value::between(0, nearest.high());
        Turn turn = sin_cos(bearing.centre);
        float along = cosine * turn.cosine + sine * turn.sine, across = sine * turn.cosine - cosine * turn.sine;
        Value off_sine, off_cosine;
        bearing.deviation(off_sine, off_cosine);
        // A beam that faces it less than this is out of reach.
        Value facing = off_cosine.mixed(along, off_sine, across);
        float floor = distance.low() / beam.far;
        if (facing.high() <= floor) return nearest;
        range = distance * facing.reciprocal_above(floor);
        if (range.low() >= beam.far) return nearest;
        if (part.kind == LINE_WITH_GAP) {
            const Value &middle = part.values[2], &half = part.values[3];
            Value aside = distance * off_cosine.mixed(across, off_sine, -along);
            hits = -side_of((middle + half) * facing - aside, aside - (middle - half) * facing, key, edges);
        }
    }
    if (hits == 0) return Value::between(fmaxf(fminf(range.low(), nearest.low()), 0.0f), nearest.high());
    return hits > 0 ? range.least(nearest) : nearest;
}

// A beam's coordinate. `part_at(index)` gives each part in the lidar's frame.
template <int N, class PartAt>
INLINE Affine<N> cast(const Scene& scene, const Source& beam, PartAt part_at, Edges<N>& edges) {
    Affine<N> reading = {beam.far};
#pragma unroll 1
    for (u32 index = 0; index < scene.part_count; index++)
        reading = before(reading, part_at(index), beam, beam.name * scene.part_count + index, edges);
    reading = reading.greatest({beam.near});
    if (beam.kind == RECIPROCAL_BEAM) reading = reading.reciprocal_above(beam.near);
    reading = reading.scaled(beam.factor, beam.term);
    return reading.remainder < 1 ? reading : Affine<N>::between(-1, 1);
}

// Any coordinate at the start. `axis_at(axis)` gives the cell's side.
template <int N, class AxisAt>
INLINE Affine<N> coordinate_of(const Scene& scene, const Source& source, AxisAt axis_at, Edges<N>& edges) {
    if (!source.is_beam()) return axis_at(source.start.axis);
    auto part_at = [&](u32 index) {
        Part<Affine<N>> part = {scene.parts[index].kind};
#pragma unroll
        for (u32 at = 0; at < 4; at++) {
            Variable own = scene.parts[index].values[at];
            part.values[at] = (own.axis == NONE ? Affine<N>{} : axis_at(own.axis)).scaled(own.reach, own.centre);
        }
        return part;
    };
    return cast(scene, source, part_at, edges);
}
