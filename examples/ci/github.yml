# Copy to .github/workflows/retrial.yml, and put Retrial's repository and version in `uses`.
# The action installs GCC 16 and CMake 4.4 and builds Retrial, unless `retrial` is on PATH.
name: Retrial
on: [pull_request]
permissions:
  contents: read

jobs:
  audit:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - run: pip install -r requirements.txt
      - uses: OWNER/retrial@VERSION
        with:
          command: python3 agent.py
