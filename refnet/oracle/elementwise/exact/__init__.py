"""A user's formula as a reference: traced, differentiated, and evaluated without rounding."""
