"""The experiments of the paper on barycentric plots."""
