"""Where data comes from: random targets, IDX files and MNIST, tables, and the Glass set."""
