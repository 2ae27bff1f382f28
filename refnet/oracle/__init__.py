"""Judging someone else's derivatives: against a reference (`check`) or by differences."""
