# What is known about one policy and one property.

# Neither was shown.
uint8 UNKNOWN=0
# It is proved that no input of the region violates the property.
uint8 SAFE=1
# There is a counterexample, or certified_lower is above 0.
uint8 UNSAFE=2

# The count has not begun, or its bounds lie on both sides of max_rate.
uint8 LIMIT_UNDECIDED=0
uint8 LIMIT_MET=1
uint8 LIMIT_EXCEEDED=2
# Neither the property nor the node states a max_rate.
uint8 LIMIT_NONE=3

string policy_id
# The SHA-256 of the checkpoint that these figures describe, in hexadecimal.
string policy_sha256
string source_id
string property

# UNKNOWN, SAFE or UNSAFE.
uint8 verdict
# The figures are final. They need not be exact: see stopped.
bool finished
# The certified bounds are at most 1e-9 apart.
bool exact
# The best guess at the rate, within the certified bounds.
float64 estimate

# Bounds that always hold.
float64 certified_lower
float64 certified_upper

# Bounds that hold with the given confidence. Without sampling they are 0 and 1, with confidence 0.
float64 statistical_lower
float64 statistical_upper
float64 statistical_confidence

# One of the LIMIT_ constants.
uint8 limit_outcome
# The highest acceptable rate. NaN if there is none, or the count has not begun.
float64 max_rate
# The kind of bound that decided the limit, or empty.
string limit_decided_by

# How many entries this pair has in the counterexamples topic.
uint32 counterexample_count

# What ran, and where. Empty until the count begins.
string method
string backend
float64 seconds
# How many boxes were bounded, and how many samples classified.
uint64 boxes
uint64 samples
# Why the count ended: finished, tolerance, time_limit, too_large or error. Empty until then.
string stopped
# Why the answer is less than exact, in words. May be empty.
string note
# The result comes from the store, and was not counted again.
bool restored
