"""refnet against JAX and PyTorch, on the same work, in turns."""
