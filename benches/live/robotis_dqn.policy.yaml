# A model-written reading of the training code of robotis_dqn_2026.h5: the front 24 of 48 beams.
observation:
  - {name: goal_distance, range: [0, 5]}
  - {name: goal_heading, range: [-3.1416, 3.1416]}
  - lidar:
      angles_deg: [0, 7.5, 15, 22.5, 30, 37.5, 45, 52.5, 60, 67.5, 75, 82.5,
                   270, 277.5, 285, 292.5, 300, 307.5, 315, 322.5, 330, 337.5, 345, 352.5]
      range_m: [0, 3.5]
actions:
  discrete: [hard_left, left, straight, right, hard_right]
