# An input of a property's region at which the policy does what the property forbids.

string policy_id
# The SHA-256 of the checkpoint that violates, in hexadecimal.
string policy_sha256
string source_id
string property

# The network's own vectors. Each value is a float32.
float64[] input
float64[] output

# The rest follows the policy's description, and is empty where that says nothing.

# The shapes that give the scans, if the property is a scene.
Obstacle[] scene
# For a drive, whose start this is: the pose after each step, up to the first that comes too near.
# Each is in the frame of the scan, and stamped with the time since the start.
geometry_msgs/PoseStamped[] path
# The first lidar block of the observation, ordered counter-clockwise.
sensor_msgs/LaserScan scan
# Any further lidar blocks.
sensor_msgs/LaserScan[] extra_scans
# The inputs that are not lidar.
NamedValue[] features
# The best discrete actions: more than one in a tie.
string[] actions
# The continuous actions, scaled to their ranges but not clipped.
NamedValue[] commands
