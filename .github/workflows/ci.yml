name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  check:
    # Python 3.11 resolves to JAX 0.10, and 3.13 to the newest JAX. Debian's Chromium installs with apt.
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    runs-on: ubuntu-latest
    container: python:${{ matrix.python }}-bookworm
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: bash .ci/run
