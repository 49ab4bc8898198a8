#!/usr/bin/env bash
# Runs the Python tests in as many processes as the first argument says: all of them on the best
# instruction set, or with --other-targets, those of the kernels and the grid on each lesser one.
set -euo pipefail
cd "$(dirname "$0")/.."

# Test processes share the cores, so PyTorch's idle threads must not spin.
export OMP_WAIT_POLICY=passive
# Without cached bytecode, each process spends 10 seconds on compiling PyTorch.
unset PYTHONDONTWRITEBYTECODE
if [[ ${2:-} != --other-targets ]]; then
  exec .venv/bin/pytest -q -n "$1" --dist worksteal
fi
# The list comes from the CPU's features and runs no kernel, so one that crashes fails its tests.
others=$(.venv/bin/python -c 'from axisfold import _core; print(*_core.runnable_targets()[1:])')
for target in $others; do
  echo "Target $target"
  AXISFOLD_TARGET=$target .venv/bin/pytest -q -n "$1" --dist worksteal tests/python/{kernels,grid}
done
