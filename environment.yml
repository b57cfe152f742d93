# For platforms where PyBullet has no wheel, such as macOS and ARM Linux. conda-forge builds it.
#   conda env create --file environment.yml && conda activate seedpod
name: seedpod
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - numpy>=2.0
  - pybullet>=3.2.5
  - pip
  - pip:
      - --editable=.[notebook]
