# The text of one property file. It replaces any earlier one with the same source_id.

# Also names the property of a VNN-LIB definition.
string source_id

# YAML or VNN-LIB. Empty withdraws the source.
string definition
