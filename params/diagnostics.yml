# Simulated data. The model leaves out renal function: compare the pooled row with the rows by CRCL.
notebook: diagnostics
title: Prediction error of the pharmacokinetic model
data: data/simulated-sdtab
subject: ID
time: TIME
time_unit: h
observation: DV
unit: mg/L
predictions:
  PRED: Population prediction
  IPRED: Individual prediction
definitions_from: study.yml
subgroups:
  - Renal function
  - {column: WT, name: Body weight, cuts: [60, 90], unit: kg}
  - {column: SEX, name: Sex, labels: {0: Male, 1: Female}}
etas: {ETA1: 0.1089, ETA2: 0.04} # the variances of the random effects on clearance and volume
names: {ETA1: Random effect on clearance, ETA2: Random effect on volume}
prespecified: true
