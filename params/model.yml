# Simulated runs. The final model adds body weight to the base model.
notebook: model
title: The pharmacokinetic model
runs:
  base: data/simulated-base.lst
  final: data/simulated-final.lst
descriptions: {base: No covariates, final: Weight on clearance and volume}
samples: data/simulated-samples.csv
parameters:
  THETA1: {label: Clearance at 70 kg, unit: L/h}
  THETA2: {label: Volume at 70 kg, unit: L}
  OMEGA(1,1): {transform: lognormal}
  OMEGA(2,2): {transform: lognormal}
  SIGMA(1,1): {transform: lognormal}
effect_band: [0.8, 1.25]
effects:
  Clearance:
    variable: CL
    unit: L/h
    formula: THETA1 * (WT / 70) ** THETA4
    reference: {WT: 70}
    at: {WT: [50, 90, 110]}
