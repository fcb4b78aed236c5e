# The inputs from lower to upper that meet every inequality, in the network's input order.

float64[] lower
float64[] upper

# Inequality i says that the sum over j of coefficients[i * len(lower) + j] * input[j] is at most
# bounds[i]. A box has none.
float64[] coefficients
float64[] bounds
