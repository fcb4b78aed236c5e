# For the monitor. They follow from the robot alone: its radius is 0.1 m, a step forward is 0.1 m,
# and a turning step is 0.02 m. The other beams and the goal may be anything.
properties:
  # The radius, the step, and another step for what lies between two beams.
  - name: blocked_ahead
    when:
      lidar: [{sector_deg: [-30, 30], range_m: [0, 0.3], beams: any}]
    never: [forward]

  # The radius and half a step, which is how much nearer a step brings a wall at 60 degrees.
  - name: grazing
    when:
      lidar: [{sector_deg: [-60, 60], range_m: [0, 0.15], beams: any}]
    never: [forward]

  # The radius and a turning step. Every action moves ahead, so none is left.
  - name: touching
    when:
      lidar: [{sector_deg: [-60, 60], range_m: [0, 0.12], beams: any}]
    never: [forward, left, right]
