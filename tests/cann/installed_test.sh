#!/bin/bash
# Builds and runs the examples against an installed copy, as docs/reference/cann.md does.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
PREFIX=$scratch/prefix
LIBDIR=$PREFIX/$3
cmake --install "$2" --prefix "$PREFIX" >/dev/null
mkdir "$scratch/examples"
cp -r "$1/examples/cann" "$scratch/examples"
cd "$scratch"

cmake -S examples/cann -B build/examples -DCMAKE_PREFIX_PATH="$PREFIX"
cmake --build build/examples
ctest --test-dir build/examples --output-on-failure --no-tests=error
test -x build/examples/example_card

c++ examples/cann/reduce_all.cpp -o reduce_all \
  -I"$PREFIX/include/axisfold/cann" -I"$PREFIX/include/axisfold/cann/aclnnop" \
  -L"$LIBDIR" -Wl,-rpath,"$LIBDIR" -laxisfold_cann
./reduce_all

# On the model, as in docs/guides/ascend.md.
AXISFOLD_SOC=ascend910b AXISFOLD_TRACE=1 ./reduce_all 2>trace
grep '^kernel=reduce_all ' trace
AXISFOLD_SOC=ascend950 ctest --test-dir build/examples --output-on-failure --no-tests=error
