"""The papers' formulas written a second time, in other libraries. Nothing here imports refnet."""
