# A quantity, in the units of the policy's description.

string name
float64 value
