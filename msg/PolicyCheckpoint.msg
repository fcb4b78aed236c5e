# A policy to count. It replaces any earlier one with the same policy_id.

string policy_id

# The checkpoint. Set exactly one of the two.
uint8[] data
# An absolute path on the node's machine, inside one of its allowed_folders. It may name a
# folder, or a checkpoint that needs the files beside it.
string path

# The policy description, as YAML text. May be empty.
string description

# Whether the robot runs this policy. Deployed policies are counted first, and the monitor
# watches the one that was sent last.
bool deployed
