# From this folder: conda env create -f environment.yml
# conda supplies the large packages. pip adds the rest, and holds all to the project's own bounds.
name: residlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - ipywidgets
  - jupyterlab
  - matplotlib-base
  - notebook  # which nbgrader needs, and which must match jupyterlab
  - numpy
  - pandas
  - scipy
  - sympy
  - pip
  - pip:
      - --editable .
