# The lock masks inputs of a lower priority than its own. Masking sends no zero velocity, so either
# turn the gate on or give the base a command timeout.
/**:
  ros__parameters:
    # As the node's cmd_vel_stamped. Jazzy's twist_mux needs it set.
    use_stamped: false
    # The timeouts follow twist_mux's ROS clock. On a simulated one that stands still, or that has
    # not started, the lock would never time out. So leave this false in a simulation too.
    use_sim_time: false
    topics:
      # With the gate on, this input would let a forbidden command past it. robot.launch.xml then
      # starts twist_mux with `-r cmd_vel_policy:=safecount/cmd_vel`: do the same, or delete it.
      policy:
        topic: cmd_vel_policy
        timeout: 0.5
        priority: 10
      # Silent unless gate_cmd_vel is on. Its zeros, and the shield's commands, must get past the lock.
      gate:
        topic: safecount/cmd_vel
        timeout: 0.25
        priority: 50
      # An operator can always drive the robot clear.
      teleop:
        topic: cmd_vel_teleop
        timeout: 0.5
        priority: 100
    locks:
      # A timeout above 0 makes silence lock, before the node starts and after it dies.
      safecount:
        topic: safecount/lock
        timeout: 0.25
        priority: 50
