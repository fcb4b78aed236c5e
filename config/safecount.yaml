# The node's parameters, at their defaults. They are read once, at start-up.
/**:
  ros__parameters:
    # Threads that count. 0 takes every core but one.
    threads: 0
    # How far their priority is below the monitor's, from 0 to 19.
    niceness: 10
    # auto, exact, prove, counting or sample.
    method: auto
    # auto, cpu or cuda.
    backend: auto
    # Seconds for each pair of a policy and a property.
    time_limit: 60.0
    # Stop once the bounds are this close. 0 lets the method decide.
    tolerance: 0.0
    # The probability with which the statistical bounds of all pairs hold together.
    confidence: 0.99
    # A limit on every rate. Where a property has its own, the stricter one holds.
    # max_rate: 0.01
    # Seeds the samples and the choice of counterexamples.
    seed: 0
    # The most counterexamples for each pair.
    counterexamples: 5
    # The most memory for a count, and the largest file that `path` may name.
    memory_limit_mib: 1024
    # The most memory that a count allocates on a GPU.
    device_memory_limit_mib: 256
    # mean or worst: how a policy's rates make its score.
    ranking_order: mean
    # The most unsafe regions of a pair, and the most safe ones, and the seconds to search for them.
    regions: 1000
    region_time_limit: 10.0
    # The folder that keeps checkpoints, properties and results across restarts. '' keeps nothing.
    store: ''
    # Folders in which a checkpoint's `path` may lie. Without any, `path` is refused.
    # allowed_folders: [/var/lib/policies]
    # The frame of the counterexamples' scans. Its x axis is straight ahead.
    scan_frame_id: base_link

    # Watch scans, and publish the status and the lock.
    monitor: true
    monitor_threads: 1
    # How often a second the lock and the status are repeated.
    lock_rate: 20.0
    # The highest live rate that unlocks. 0 demands a proof.
    max_live_rate: 0.0
    # Stop narrowing a decided live rate at this width.
    live_tolerance: 0.01

    # Seconds: to count one scan, and that the count may be late.
    live_deadline: 0.02
    worker_timeout: 0.25
    # Seconds that all must be clear before the lock opens.
    lock_hold: 0.25
    # Seconds after which a scan, a feature or a transform that is not static is too old.
    scan_timeout: 0.5
    feature_timeout: 0.5
    transform_timeout: 2.0
    # Seconds that a stamp may be ahead, or the clock step back.
    future_tolerance: 0.1

    # The most that a reading is off: metres, plus a share of the reading.
    range_noise_m: 0.02
    range_noise_ratio: 0.0
    # The most that a feature is off, as a share of its range.
    feature_noise_ratio: 0.0
    # The widest run of invalid rays that takes its nearer neighbour's reading, in degrees.
    max_gap_deg: 3.5
    # The frame whose x axis is ahead. '' finds it, and does without transforms if there are none.
    robot_frame: ''
    # Where the scan's angle 0 points, and whether the lidar is upside down. Unset, TF says.
    # scan_yaw_deg: 0.0
    # scan_flipped: false
    # nearest or minimum: how rays become the policy's beams.
    resampling: nearest
    # Which of the policy's lidar blocks the scan fills, from 0. -1 if there is no choice.
    lidar_block: -1
    # What a reading that is no distance stands for: any, far or near.
    reading_zero: any
    reading_nan: any
    reading_positive_inf: far
    reading_negative_inf: any
    reading_below_min: any
    reading_above_max: any
    # Nothing need be within the lidar's reach. Otherwise a scan without any distance locks.
    open_ground: false

    # Each action's linear and angular velocity. With these, cmd_vel is judged. A description that
    # gives speed and turn needs none.
    # action_velocities: ['forward 0.5 0', 'left 0.1 1.5', 'right 0.1 -1.5']
    # Velocities are TwistStamped instead of Twist.
    cmd_vel_stamped: false
    # Pass cmd_vel on to ~/cmd_vel, or zeros if it is locked or forbidden.
    gate_cmd_vel: false
    # The gate sends the nearest allowed command, whatever the lock says.
    shield: false
    # The gate passes a command that an applying property cannot judge, for lack of velocities.
    gate_passes_unjudged: false
