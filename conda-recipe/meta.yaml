{% set found = load_file_regex(load_file="../dpops/_version.py", regex_pattern='__version__ = "(.+)"', from_recipe_dir=True) %}

package:
  name: dpops
  version: {{ found.group(1) }}

source:
  path: ..

build:
  noarch: python
  number: 0
  script: {{ PYTHON }} -m pip install . --no-deps --no-build-isolation -vv

requirements:
  host:
    - python >=3.10
    - pip
    - setuptools >=77
  run:
    - __linux
    - python >=3.10
    - dpnp >=0.15
    - dpctl >=0.17
    - numpy >=1.26

test:
  requires:
    - intel-opencl-rt
  commands:
    - python -m dpops

about:
  summary: Exact, reproducible and fast nonzero, gather, scatter and concat for dpnp arrays
  license: Apache-2.0
  license_file: LICENSE
