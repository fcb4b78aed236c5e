# The node's parameters, at their defaults. They are read once, at start-up.
# Keep the key `/**`, or give the node's exact name: other wildcards are ignored.
/**:
  ros__parameters:
    # Threads that count. 0 takes every core but one.
    threads: 0
    # auto, exact, prove, counting or sample.
    method: auto
    # auto, cpu or cuda.
    backend: auto
    # Seconds for each pair of a policy and a property.
    time_limit: 60.0
    # Stop once the bounds are this close. 0 lets the method decide.
    tolerance: 0.0
    # The probability with which one pair's statistical bounds hold.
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
    # Folders in which a checkpoint's `path` may lie. Without any, `path` is refused.
    # allowed_folders: [/var/lib/policies]
    # The frame of the counterexamples' scans. Its x axis is straight ahead.
    scan_frame_id: base_link
