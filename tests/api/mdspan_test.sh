#!/usr/bin/env bash
# Builds mdspan_test.cpp into the folder that the first argument names, and runs it.
set -euo pipefail
program=$1/mdspan_test
cd "$(dirname "$0")/../.."

clang++-19 -std=c++23 -stdlib=libc++ -Wall -Wextra -Werror -Iinclude -Isrc -o "$program" \
  tests/api/mdspan_test.cpp src/core/view.cpp src/core/checks.cpp
"$program"
