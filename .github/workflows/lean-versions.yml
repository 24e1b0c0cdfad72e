# Runs the contract tests on Lean's official releases, which the main test suite cannot install.
name: Lean versions

on:
  push:
    branches: [main]
  pull_request:
    paths:
      - .github/workflows/lean-versions.yml
      - src/tacwright/lean/**
      - tests/contract/**
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: lean-versions-${{ github.ref }}
  cancel-in-progress: true

jobs:
  contract:
    name: Lean ${{ matrix.lean }} on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    # The next release is tried as an early warning.
    continue-on-error: ${{ matrix.lean == 'nightly' }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
        lean: [v4.24.0, v4.27.0, v4.30.0, v4.32.2, v4.33.1, v4.34.1, stable, nightly]
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
          cache: pip

      - name: Install Tacwright
        run: pip install -e . hypothesis pytest pytest-asyncio pytest-xdist

      - name: Install Lean with elan
        env:
          TOOLCHAIN: leanprover/lean4:${{ matrix.lean }}
        run: |
          curl -sSfL -o "$RUNNER_TEMP/elan-init.sh" https://elan.lean-lang.org/elan-init.sh
          sh "$RUNNER_TEMP/elan-init.sh" -y --no-modify-path --default-toolchain "$TOOLCHAIN"
          "$HOME/.elan/bin/lean" --version
          echo "$HOME/.elan/bin" >> "$GITHUB_PATH"

      # With --lean, a release that cannot work fails here, and does not give way to another.
      - name: Build the worker and run its self-test
        run: tacwright doctor --lean "$(lean --print-prefix)"

      - name: Run the contract tests
        run: pytest --numprocesses auto --dist loadfile tests/contract

      - name: Show Lean's errors in the worker
        if: always()
        run: |
          workers=$(python -c 'from tacwright.lean.cache import cache_folder; print(cache_folder())')/workers
          find "$workers" \( -name '*.failed' -o -name '*.log' \) -print -exec cat {} \;
