# What the properties say of one velocity.

bool allowed
# Why not, in words.
string reason
# What the shield would send.
geometry_msgs/Twist shielded
