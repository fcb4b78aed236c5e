# One property's violation rate among the inputs that the latest scan allows.

string source_id
string property

# The inputs that the scan allows meet the property's region. If not, the bounds are 0.
bool overlaps
# One of ViolationRate's UNKNOWN, SAFE and UNSAFE.
uint8 verdict
# Bounds that always hold.
float64 lower
float64 upper
