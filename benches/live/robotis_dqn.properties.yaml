properties:
  - name: obstacle_ahead
    when:
      lidar: [{sector_deg: [-15, 10], range_m: [0.05, 0.2]}]
    never: [straight]
  - name: wall_left
    when:
      lidar: [{range_m: [1, 3.5]}, {sector_deg: [20, 60], range_m: [0.15, 0.35]}]
    never: [hard_left, left]
