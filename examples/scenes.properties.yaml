# The goal lies behind the obstacle, which tempts the policy to drive into it.
properties:
  - name: wall_ahead
    when:
      scene:
        - wall: {distance_m: [0.15, 0.3], bearing_deg: [-45, 45]}
      goal_heading: [-30, 30]
      goal_distance: 2
    never: [forward]

  - name: pillar_ahead
    when:
      scene:
        - post: {x_m: [0.4, 0.55], y_m: [-0.2, 0.2], radius_m: 0.25}
      goal_heading: 0
      goal_distance: 2
    never: [forward]
