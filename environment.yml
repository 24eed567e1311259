name: ciview
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - pip:
      - -e .[dev]  # The dependencies are in pyproject.toml.
