"""The transpose and elementwise families. Both operations are "maps": E has one element for each of the inputs'."""
