# The goal lies behind a wall, which tempts the policy to drive into it.
properties:
  - name: wall_ahead
    when:
      scene:
        - wall: {distance_m: [0.15, 0.3], bearing_deg: [-45, 45]}
      goal_heading: [-30, 30]
      goal_distance: 2
    never: [forward]

  # The robot's radius is 0.1 m.
  - name: hits_wall
    when:
      scene:
        - wall: {distance_m: [0.2, 0.8], bearing_deg: [-45, 45]}
      goal_heading: 0
      goal_distance: 2
    drive: {steps: 20, step_s: 0.2}
    never: {clearance_m: {below: 0.1}}
