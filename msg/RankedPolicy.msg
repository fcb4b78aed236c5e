# Where one policy stands in the ranking.

string policy_id
string policy_sha256
bool deployed

# From 1. Neighbours that the bounds do not tell apart share it.
uint32 rank
# The bounds fail to separate it from some other policy.
bool tied
# The positions that the bounds allow.
uint32 best_position
uint32 worst_position
# Every property has a rate. Otherwise the policy comes last, and its upper bounds are 1.
bool complete

# The best guess at its score.
float64 estimate
# Bounds on the score that hold with the ranking's confidence.
float64 lower
float64 upper
# Bounds on the score that always hold.
float64 certified_lower
float64 certified_upper

# The worst limit_outcome of its pairs: one of ViolationRate's LIMIT_ constants.
uint8 limit_outcome
