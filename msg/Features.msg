# The deployed policy's inputs that are not lidar, in the units of its description.
# A message may give some of them. Each value ages from its arrival.

string[] names
float64[] values
