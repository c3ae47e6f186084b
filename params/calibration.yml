# Simulated data. The model leaves out the disease stage: compare the pooled row with the rows by stage.
notebook: calibration
title: Calibration of the risk model
data: data/simulated-risks.csv
subject: id
time: years
time_unit: years
event: status
event_codes: [1]
censored_codes: [0]
outcome: progression
predicts: risk
predictions: {risk: Joint model}
landmark: landmark  # a row for each subject and yearly visit
window: 2
validation: external
subgroups:
  - {column: stage, name: Disease stage, reference: Early}
  - {column: sex, name: Sex}
  - {column: age, name: Age, cuts: [65], unit: years}
prespecified: true
