name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    # This must be a virtual machine, because the job changes kernel settings. Hosted runners have
    # no hardware counters, so the tests sample cpu-clock.
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      - name: Configure the kernel
        run: |
          # Ubuntu's level of 4 would stop the tests that record as an ordinary user.
          sudo sysctl -w kernel.perf_event_paranoid=2
          # Tests also read kernel symbols, and the memory of processes that they attach to.
          sudo sysctl -w kernel.kptr_restrict=0 kernel.yama.ptrace_scope=0
          # Debian 12's sanitizers crash at startup with more address randomization.
          sudo sysctl -w vm.mmap_rnd_bits=28

      # The linters' verdicts depend on their versions, so the checks run on Debian 12.
      # --privileged allows perf_event_open, namespaces and mounting tracefs, and --init reaps the
      # processes that tests orphan. The copy belongs to root, as git requires.
      - name: Lint and test
        run: >
          docker run --rm --privileged --init --shm-size 1g --env CI
          --volume "$GITHUB_WORKSPACE:/checkout:ro" debian:12
          sh -c 'cp -R /checkout /hearth && /hearth/.ci/run'
