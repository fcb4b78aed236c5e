# Four seconds toward a goal behind a wall. The robot's radius is 0.1 m.
properties:
  - name: hits_wall
    when:
      scene:
        - wall: {distance_m: [0.2, 0.8], bearing_deg: [-45, 45]}
      goal_heading: 0
      goal_distance: 2
    drive: {steps: 20, step_s: 0.2}
    never: {clearance_m: {below: 0.1}}
