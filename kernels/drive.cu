// Drives samples side by side in float32, as a robot would. Like the engine's
// backend/cpu/samples/drives.rs, it leaves a sample open at a near tie, and also at a near miss.

#include "run.cuh"

// A near tie is within this share of the screen's bound, which is hundreds of times the usual error.
constexpr float NEAR_TIE = 1.0f / 32;
// For each step, a pose is taken to be off by this share of its size, and of a metre or a half turn.
constexpr float DRIFT = 8 * SINGLE_ROUNDOFF;

struct Drive {
    Samples samples;
    u64 steps, moves;
    // The first column that commands read, and how many.
    u64 first_output, outputs;
    float step_s, clearance_m, longest_step_m, unused;
    // At the start, the goal is at the first two in the frame that is turned by the third.
    const Variable* goal;
    // For each output its two ends. For each move's speed and turn, a constant and each output's factor.
    const float *clips, *commands;
};

// In metres, degrees and the units of a command.
struct Robot {
    float x, y, heading, speed, turn;
};

struct Point {
    float x, y;

    // In the frame that is turned by `degrees`.
    INLINE Point turned(float degrees) const {
        Turn turn = sin_cos(degrees);
        return {x * turn.cosine + y * turn.sine, y * turn.cosine - x * turn.sine};
    }

    INLINE float length() const { return sqrtf(x * x + y * y); }
};

struct Trip {
    const Drive& job;
    Draw draw;
    Robot robot;
    u32 steps;

    INLINE float value(Variable own) const {
        return own.axis == NONE ? own.centre : fmaf(own.reach, job.samples.coordinate(draw, own.axis), own.centre);
    }

    INLINE float doubt_m() const { return DRIFT * (steps + 1) * (1 + fabsf(robot.x) + fabsf(robot.y)); }
    INLINE float doubt_deg() const { return DRIFT * (steps + 1) * (180 + fabsf(robot.heading)); }

    // A part in the robot's frame. Only a line with a gap can be seen from behind.
    INLINE Part<Affine<0>> seen(u32 index) const {
        const Part<Variable>& part = job.samples.scene.parts[index];
        float first = value(part.values[0]), second = value(part.values[1]), third = value(part.values[2]);
        float doubt = doubt_m() + DRIFT * (fabsf(first) + fabsf(third));
        if (part.kind == DISC) {
            Point at = Point{first - robot.x, second - robot.y}.turned(robot.heading);
            doubt += at.length() * doubt_deg() * RADIANS;
            return {DISC, {{at.x, doubt}, {at.y, doubt}, {third}}};
        }
        Point at = Point{robot.x, robot.y}.turned(second);
        float sign = part.kind == LINE_WITH_GAP && first < at.x ? -1.0f : 1.0f;
        Affine<0> bearing = {second - robot.heading + 90 * (1 - sign), doubt_deg() + DRIFT * fabsf(second)};
        return {part.kind, {{sign * (first - at.x), doubt}, bearing, {sign * (third - at.y), doubt}, {value(part.values[3])}}};
    }

    // Writes the coordinates, and returns what their radii add to the margin. That is no number if a
    // beam or the goal's bearing is at a jump.
    INLINE float scan(float* values) const {
        Point goal = Point{value(job.goal[0]), value(job.goal[1])}.turned(-value(job.goal[2]));
        goal = Point{goal.x - robot.x, goal.y - robot.y}.turned(robot.heading);
        float blur = 0;
        for (u32 column = 0; column < job.samples.program.dimension; column++) {
            const Source& source = job.samples.scene.sources[column];
            Affine<0> own = {};
            if (source.is_beam()) {
                Edges<0> edges = {NONE};
                own = cast(job.samples.scene, source, [&](u32 index) { return seen(index); }, edges);
                if (own.remainder > 1e-2f) own.remainder = __uint_as_float(NONE);
            } else {
                float signal = steps == 0 || source.kind == AXIS ? value(source.start) : follow(source, goal);
                own = {fminf(fmaxf(fmaf(source.factor, signal, source.term), -1.0f), 1.0f), 0 * signal};
            }
            values[column * SCREEN_TILE] = own.centre;
            blur = fmaf(job.samples.reaches[column], own.remainder, blur);
        }
        return blur;
    }

    INLINE float follow(const Source& source, Point goal) const {
        if (source.kind == GOAL_DISTANCE) return goal.length();
        if (source.kind == GOAL_X || source.kind == GOAL_Y) return source.kind == GOAL_X ? goal.x : goal.y;
        if (source.kind != GOAL_BEARING) return source.kind == SPEED ? robot.speed : robot.turn;
        // The bearing is within half a turn of the middle of its range.
        float middle = -source.term / source.factor;
        Point way = goal.turned(middle);
        bool is_at_jump = way.x <= doubt_m() && fabsf(way.y) <= doubt_m() + way.length() * doubt_deg() * RADIANS;
        return is_at_jump ? __uint_as_float(NONE) : middle + atan2f(way.y, way.x) * (1 / RADIANS);
    }

    // The one move that is not ruled out, or `NONE`.
    INLINE u32 choose(const float* values, float margin) const {
        u32 chosen = NONE, possible = 0;
        for (u32 move = 0; move < job.moves; move++)
            if (judge(job.samples, 1 + move, values, margin) != NO) chosen = move, possible++;
        return possible == 1 && margin < LARGEST ? chosen : NONE;
    }

    INLINE float command(u32 index, const float* values) const {
        const float* factors = job.commands + index * (job.outputs + 1);
        float sum = factors[0];
        for (u32 output = 0; output < job.outputs; output++) {
            float own = values[(job.first_output + output) * SCREEN_TILE];
            sum = fmaf(factors[1 + output], fminf(fmaxf(own, job.clips[2 * output]), job.clips[2 * output + 1]), sum);
        }
        return sum;
    }

    INLINE void advance(float speed, float turn) {
        float half_turn = turn * job.step_s * (0.5f / RADIANS), way = speed * job.step_s;
        Turn halfway = sin_cos(robot.heading + half_turn);
        robot = {fmaf(way, halfway.cosine, robot.x), fmaf(way, halfway.sine, robot.y),
                 fmaf(half_turn, 2.0f, robot.heading), speed, turn};
        steps++;
    }

    // How much farther than it must be the robot is from the nearest part.
    INLINE Affine<0> room() const {
        Affine<0> least = {LARGEST};
        for (u32 index = 0; index < job.samples.scene.part_count; index++) {
            Part<Affine<0>> part = seen(index);
            float own = part.values[0].centre;
            if (part.kind == DISC) own = Point{own, part.values[1].centre}.length() - part.values[2].centre;
            if (part.kind == LINE_WITH_GAP)
                own = Point{own, fmaxf(part.values[3].centre - fabsf(part.values[2].centre), 0.0f)}.length();
            least = {fminf(least.centre, own - job.clearance_m), fmaxf(least.remainder, 2 * part.values[0].remainder)};
        }
        return least;
    }
};

// A block has at least one thread for each sample.
KERNEL __launch_bounds__(MAX_THREADS, 2) drive(const Drive job) {
    const Samples& samples = job.samples;
    float4* tile = (float4*)samples.scratch + blockIdx.x * samples.program.columns * WARP;
    float* values = (float*)tile + threadIdx.x;
    for (u32 base = blockIdx.x * SCREEN_TILE; base < samples.count; base += gridDim.x * SCREEN_TILE) {
        u32 sample = base + threadIdx.x;
        Trip trip = {job, samples.draw(sample)};
        bool is_driving = threadIdx.x < SCREEN_TILE && sample < samples.count;
        Truth truth = is_driving ? OPEN : NO;
        while (__syncthreads_or(is_driving)) {
            float blur = is_driving ? trip.scan(values) : 0.0f;
            run(samples, tile);
            if (!is_driving) continue;
            u32 move = trip.choose(values, NEAR_TIE * margin_of(samples, values, blur));
            is_driving = move != NONE;
            if (!is_driving) continue;
            trip.advance(trip.command(2 * move, values), trip.command(2 * move + 1, values));
            Affine<0> room = trip.room();
            u32 left = job.steps - trip.steps;
            bool is_sane = trip.doubt_m() < 1e-2f && trip.doubt_deg() < 1;
            if (is_sane && room.high() < 0) truth = YES;
            if (is_sane && room.low() > (left > 0 ? left * job.longest_step_m : 0.0f)) truth = NO;
            is_driving = is_sane && truth == OPEN && room.low() > 0;
        }
        if (threadIdx.x < SCREEN_TILE) samples.record(sample, truth);
    }
}
