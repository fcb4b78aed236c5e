# One shape of a scene, as in a property file: the lidar is at the origin, x ahead and y to the left.

# wall, post, corridor or doorway.
string kind
# Its name in a property, if it has one.
string name
# Such as distance_m and bearing_deg.
NamedValue[] parameters
