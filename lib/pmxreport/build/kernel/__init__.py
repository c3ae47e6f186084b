"""The kernels that run notebooks: starting, forking, watching and ending them."""
