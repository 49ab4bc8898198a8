#!/usr/bin/env bash
# Runs the Python tests: those of the kernels on each lesser target that this CPU has, then all of
# them on the best one. The argument is the number of processes.
set -euo pipefail
cd "$(dirname "$0")/.."

# Test processes share the cores, so their idle threads must not spin.
export OMP_WAIT_POLICY=passive
# Without cached bytecode, each process spends 10 seconds on compiling PyTorch.
unset PYTHONDONTWRITEBYTECODE
targets=()
for target in avx512 avx2 ssse3 neon; do
  if AXISFOLD_TARGET=$target .venv/bin/python -c 'import axisfold; axisfold.sum(0)' 2> /dev/null; then
    targets+=("$target")
  fi
done
for target in "${targets[@]:1}"; do
  echo "Target $target"
  AXISFOLD_TARGET=$target .venv/bin/pytest -q -n "$1" tests/python/kernels
done
echo "Target ${targets[0]}"
.venv/bin/pytest -q -n "$1" --dist worksteal
