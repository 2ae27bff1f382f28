"""The experiments of the two papers, a module for each part of `refnet reproduce`."""
