# Simulated data, and 200 replicates of it under the model that leaves out renal function.
notebook: predictive_check
title: Predictive check of the pharmacokinetic model
run: data/simulated-final.lst
time_unit: h
unit: mg/L
bins: [0, 0.75, 1.5, 3, 6, 10, 18, 26]
predictions:
  PRED: Population prediction
definitions_from: study.yml
subgroups:
  - Renal function
  # Groups on the observation look biased even if the model is right: compare them with the simulations.
  - {column: DV, name: Observed concentration, cuts: [3, 7], unit: mg/L}
prespecified: true
