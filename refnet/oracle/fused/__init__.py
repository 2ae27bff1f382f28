"""`check_op`: an operation on whole tensors, against a reference that is run in float64."""
