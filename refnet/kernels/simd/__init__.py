"""Vector code for the processor at hand: writing it, compiling it and keeping it."""
