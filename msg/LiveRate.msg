# One property's violation rate among the inputs that the latest scan allows.

string source_id
string property

# False for a property that the monitor cannot judge on a scan. Its bounds are 0 and 1.
bool watched
# The property applies to the scan. If it is watched and does not, the bounds are 0.
bool overlaps
# One of ViolationRate's UNKNOWN, SAFE and UNSAFE.
uint8 verdict
# Bounds that always hold.
float64 lower
float64 upper
