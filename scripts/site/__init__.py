"""The manual as a site, built by Sphinx from the pages as they stand in the repository."""
