# The counterexamples of every current pair, in the order of the rates.

std_msgs/Header header
Counterexample[] counterexamples
