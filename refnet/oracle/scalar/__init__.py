"""`gradcheck`: the gradient of a scalar function that has no reference, by differences."""
