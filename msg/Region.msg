# A convex set of inputs, all of which violate a property, or none.

# It takes at least this share of the property's region.
float64 share
# In the network's units.
RegionShape network
# In the units of the policy's description. Empty if that does not describe the inputs.
RegionShape physical
