"""The processes that become kernels: starting and forking them, and noting what they read."""
