# The dependencies (jupyter, papermill, pandas, matplotlib, nbconvert, pytest, nbval and the rest)
# are declared in pyproject.toml, and their versions in requirements.lock.
name: pmxreport
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - --constraint requirements.lock
      - --editable .
