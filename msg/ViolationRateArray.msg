# Every current pair of a policy and a property.

std_msgs/Header header
ViolationRate[] rates
