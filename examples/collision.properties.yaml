# For the monitor and the shield. They follow from the robot: its radius is 0.1 m, a step forward is
# 0.1 m, and a turning step is 0.02 m. The other beams and the goal may be anything.
properties:
  # The radius, the step, and the room to turn away.
  - name: blocked_ahead
    when:
      lidar: [{sector_deg: [-30, 30], range_m: [0, 0.25], beams: any}]
    never: [forward]

  # The radius and most of a step, which is how much nearer a step brings what lies to one side.
  - name: grazing
    when:
      lidar: [{sector_deg: [-70, 70], range_m: [0, 0.18], beams: any}]
    never: [forward]

  # Without these two, a policy turns straight back to what the shield has steered it away from.
  - name: into_left
    when:
      lidar: [{sector_deg: [30, 90], range_m: [0, 0.2], beams: any}]
    never: [left]

  - name: into_right
    when:
      lidar: [{sector_deg: [-90, -30], range_m: [0, 0.2], beams: any}]
    never: [right]

  # The radius, to which the monitor's 2 cm of noise add a turning step. Every action moves ahead.
  - name: touching
    when:
      lidar: [{sector_deg: [-90, 90], range_m: [0, 0.1], beams: any}]
    never: [forward, left, right]
