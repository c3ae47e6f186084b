# Simulated runs. The final model adds body weight to the base model.
notebook: model
title: The pharmacokinetic model
runs:
  base: data/simulated-base.lst
  final: data/simulated-final.lst
parameters:
  THETA1: {label: Clearance at 70 kg, unit: L/h}
  THETA2: {label: Volume at 70 kg, unit: L}
  OMEGA(1,1): {transform: lognormal}
  OMEGA(2,2): {transform: lognormal}
  SIGMA(1,1): {transform: lognormal}
