"""The estimators: pure functions on arrays. The `methods` folders have the formulas."""
