"""The chapter of predictive checks: observations against simulations of the model."""
