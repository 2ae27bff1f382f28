"""Plumbing: checks on arguments, class labels, notices, atomic files and old module paths."""
