"""`check`, `check_torch` and `check_jax`: a function of one variable, at chosen probes."""
