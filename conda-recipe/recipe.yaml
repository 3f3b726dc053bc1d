# For conda-forge, replace the source by a release's url and sha256, and add the maintainers.
schema_version: 1

context:
  version: "0.2.0"

package:
  name: dpops
  version: ${{ version }}

source:
  path: ..

build:
  number: 0
  noarch: python
  script: python -m pip install . --no-deps --no-build-isolation -vv

requirements:
  host:
    - python ${{ python_min }}.*
    - pip
    - setuptools >=77
  run:
    - python >=${{ python_min }}
    - dpnp >=0.15,<0.22
    - dpctl >=0.17,<0.24
    - numpy >=1.26
    - platformdirs
    - tqdm

tests:
  - python:
      imports:
        - dpops
        - dpops.numpy
      pip_check: true
      python_version: ${{ python_min }}.*
  - requirements:
      run:
        - python ${{ python_min }}.*
        - intel-opencl-rt
    script:
      - python -m dpops
      - python -m dpops run --report -m timeit -n 1 -s "import dpnp" "dpnp.sort(dpnp.arange(9))"

about:
  summary: Exact, reproducible and fast indexing, scatter, sorting and concat for dpnp arrays
  license: Apache-2.0
  license_file: LICENSE
