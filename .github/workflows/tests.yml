name: Tests

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1"  # new releases of dependencies can break what no commit touched
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  task:
    name: ${{ matrix.task }}, ${{ matrix.os }}, Python ${{ matrix.python }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        include:
          - { task: lint, os: ubuntu-latest, python: "3.11" }
          - { task: docs, os: ubuntu-latest, python: "3.13" }
          - { task: test, os: ubuntu-latest, python: "3.14" }
          - { task: test, os: macos-latest, python: "3.13" }
          - { task: test, os: windows-latest, python: "3.12" }
          - { task: lowest, os: ubuntu-latest, python: "3.11" }
          - { task: colab, os: ubuntu-latest, python: "3.13" }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Install R, for the test of a second kernel language
        if: runner.os == 'Linux' && matrix.task == 'test'
        run: |
          sudo apt-get update -qq
          sudo apt-get install -y -qq --no-install-recommends r-cran-irkernel
      - run: python bootstrap.py ${{ matrix.task }}
