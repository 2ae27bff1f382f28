"""The same mathematics as the reference, compiled to be fast."""
