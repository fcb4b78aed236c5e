# Whether the deployed policy may drive here, and why. Sent for each scan, and periodically.

# Something is missing, or the count did not decide in time.
uint8 UNKNOWN=0
# The live rate is within max_live_rate, and every max_rate is met.
uint8 CLEAR=1
# The policy may violate a property here.
uint8 AT_RISK=2
# The policy exceeds a max_rate.
uint8 OVER_LIMIT=3
# There is no fresh scan.
uint8 STALE=4

std_msgs/Header header

uint8 state
# In words for an operator.
string reason
# What the lock topic says.
bool locked

# The deployed policy. Empty if none is loaded.
string policy_id
string policy_sha256

# The stamp of the last scan that was judged, or 0.
builtin_interfaces/Time scan_stamp
# From that scan's arrival to its result.
float64 seconds
# Its count showed within the deadline on which side of max_live_rate the live rate lies.
bool decided

# Certified bounds on the live rate: the highest of any property's. 0 and 1 without a fresh scan.
float64 live_lower
float64 live_upper
LiveRate[] live_rates

# What is allowed on the latest scan, whose count may still be under way.
Restrictions restrictions

# A property forbids the last commanded velocity now, or it is not finite, or the gate stops it
# because it cannot be judged.
bool command_forbidden
# Why, in words. Empty otherwise.
string command_reason
# With the gate: the last command, what stands in its place on ~/cmd_vel, and whether they differ.
geometry_msgs/Twist command_given
geometry_msgs/Twist command_sent
bool command_changed
# Many recent commands are not what the watched network gives.
bool commands_differ

# Where the lidar is taken to be, and on whose word.
string mounting
# What does not lock, but limits what the state is worth: properties that are not watched, and
# commands that differ.
string[] warnings
