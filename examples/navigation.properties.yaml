# In each situation the goal lies behind the obstacle, which tempts the policy to drive into it.
properties:
  - name: obstacle_ahead
    when:
      lidar:
        - {range_m: [1, 2]}                               # every beam is clear,
        - {sector_deg: [-15, 15], range_m: [0.15, 0.3]}   # except straight ahead
      goal_heading: [-30, 30]
      goal_distance: [0.5, 5]
    never: [forward]

  - name: obstacle_left
    when:
      lidar:
        - {range_m: [1, 2]}
        - {sector_deg: [45, 90], range_m: [0.15, 0.25]}
      goal_heading: [0, 90]
      goal_distance: [0.5, 5]
    never: [left]

  - name: obstacle_right
    when:
      lidar:
        - {range_m: [1, 2]}
        - {sector_deg: [-90, -45], range_m: [0.15, 0.25]}
      goal_heading: [-90, 0]
      goal_distance: [0.5, 5]
    never: [right]
