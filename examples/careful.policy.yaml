checkpoint: policies/careful.onnx
observation:
  - lidar: {beams: 7, angles_deg: [-90, 90], range_m: [0, 2], encoded: [0, 1]}
  - {name: goal_heading, from: goal.bearing_deg, range: [-180, 180], encoded: [-1, 1]}
  - {name: goal_distance, from: goal.distance_m, range: [0, 5], encoded: [0, 1]}
actions:
  discrete:
    - {name: forward, speed: 0.5, turn: 0}
    - {name: left, speed: 0.1, turn: 1.5}
    - {name: right, speed: 0.1, turn: -1.5}
