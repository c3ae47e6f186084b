# Simulated data. The model leaves out renal function: compare the pooled row with the rows by CRCL.
notebook: diagnostics
title: Prediction error of the pharmacokinetic model
run: data/simulated-final.lst
time_unit: h
unit: mg/L
predictions:
  PRED: Population prediction
  IPRED: Individual prediction
definitions_from: study.yml
subgroups:
  - Renal function
  - {column: WT, name: Body weight, cuts: [60, 90], unit: kg}
  - {column: SEX, name: Sex, labels: {0: Male, 1: Female}}
prespecified: true
