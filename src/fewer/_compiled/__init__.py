"""What compiled kernels are built from: the decorators, vector lanes and pointers."""
