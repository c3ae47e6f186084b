"""The chapter of prediction errors by subgroup, and of goodness of fit."""
