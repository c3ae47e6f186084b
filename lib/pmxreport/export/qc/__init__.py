"""`qc.xlsx`: the evaluated records, and formulas that recompute the reported numbers from them."""
