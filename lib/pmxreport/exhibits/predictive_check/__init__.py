"""The predictive-check chapter: observations against simulations of the model."""
