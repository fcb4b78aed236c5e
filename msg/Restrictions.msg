# What the properties leave open on one scan. It takes no count.

# False without a fresh scan that shows something. The rest is then empty or 0.
bool known

# The properties that apply.
string[] applying
# The discrete actions that none of them forbids.
string[] allowed_actions
# The extremes of the policy's own velocities that none of them forbids, with standing still, in
# m/s and rad/s. Not all between need be allowed. They are 0 if the velocities are not known.
float64 min_speed
float64 max_speed
float64 min_turn
float64 max_turn
