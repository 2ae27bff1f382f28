"""The generators of the manual's figures and tables, a module per topic."""
