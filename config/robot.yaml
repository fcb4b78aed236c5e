# For a robot, which needs its cores for driving. safecount.yaml lists every parameter.
/**:
  ros__parameters:
    threads: 1
    monitor_threads: 1
    memory_limit_mib: 256
    # Set these for your lidar.
    range_noise_m: 0.02
    scan_timeout: 0.5
    # Set these if no transform says how it is mounted.
    # scan_yaw_deg: 0.0
    # scan_flipped: false
    # Set these if the gate is on, unless the policy's description gives its speed and turn.
    # action_velocities: ['forward 0.5 0', 'left 0.1 1.5', 'right 0.1 -1.5']
