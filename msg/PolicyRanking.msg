# Every policy that loaded, safest first: by the upper bound of its score.

std_msgs/Header header
string[] policy_ids
# The figures behind the order, in the same order.
RankedPolicy[] policies

# What the score is: mean, the weighted mean of a policy's rates, or worst, the highest.
string order
# The probability with which every lower and upper in this message holds. 1 if all are certified.
float64 confidence
# No count is running or waiting.
bool finished
# Every policy has a rate for every property, and no property source was refused.
bool complete
