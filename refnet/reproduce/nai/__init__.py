"""The experiments of the paper on approximate identities."""
