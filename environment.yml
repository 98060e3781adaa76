# From this folder: conda env create -f environment.yml
name: residlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11
  - babel>=2.16
  - beautifulsoup4>=4.13
  - click>=8.2
  - filelock>=3.16
  - formulaic>=1.1
  - ipykernel>=6.29
  - ipython>=8.20
  - ipywidgets>=8.1
  - jinja2>=3.1
  - jupyter_client>=8.6
  - jupyter_core>=5.7
  - jupyterlab>=4.3
  - latex2mathml>=3.77
  - lazy-loader>=0.6
  - markupsafe>=2.1
  - matplotlib-base>=3.10
  - matplotlib-inline>=0.1.7
  - nbclient>=0.10
  - nbconvert>=7.16.5
  - nbformat>=5.10
  - nbgrader>=0.9.5,<0.10
  - nh3>=0.2.21
  - numpy>=2.0
  - openpyxl>=3.1
  - packaging>=24
  - pandas>=2.2
  - pillow>=11
  - platformdirs>=4
  - psutil>=6
  - pygments>=2.18
  - python-dateutil>=2.9
  - pyzmq>=26
  - rich>=13.9
  - scipy>=1.14
  - sqlalchemy>=2.0
  - sympy>=1.13
  - threadpoolctl>=3.5
  - traitlets>=5.14
  - python-tzdata>=2024.2
  - pip
  # This adds residlab and, on Linux, pyseccomp.
  - pip:
      - --editable .
