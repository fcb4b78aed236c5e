# For a simulator that waits for each decision. No limit on wall-clock time may then decide anything.
/**:
  ros__parameters:
    use_sim_time: true
    lock_hold: 0.0
    live_deadline: 60.0
    worker_timeout: 60.0
    scan_timeout: 600.0
    feature_timeout: 600.0
    # /clock may arrive a step after the scan.
    future_tolerance: 1.0
    # Stop counting a scan once it is decided.
    live_tolerance: 1.0
    # For the runs that take their commands from the node. The stamp tells which one is answered.
    gate_cmd_vel: true
    shield: true
    cmd_vel_stamped: true
