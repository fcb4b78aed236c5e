# Why a checkpoint, a property source or a pair of them cannot be counted.

# Empty if the fault lies with a property source alone.
string policy_id
# Empty if the fault lies with a checkpoint alone.
string source_id
# Set only for a pair.
string property

# The place and the cause, in words.
string message
