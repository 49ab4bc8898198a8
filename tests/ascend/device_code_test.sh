#!/bin/bash
# Checks limits of the device compiler that a host compiler lets through: C++17, no double, and no
# cast between an unsigned integer and a float. The compiler's intermediate code shows implicit
# conversions too. Usage: device_code_test.sh SOURCE_DIR
set -euo pipefail
src=$1/src

# Prints the forbidden instructions of the source in $2, for the architecture $1.
forbidden() {
  local code
  code=$(clang++-19 -std=c++17 -pedantic-errors -D__NPU_ARCH__="$1" -I"$src" \
    -I"$src/ascend/model/include" -S -emit-llvm -o - -x c++ - <<<"$2") || exit 1
  grep -E '\b(double|x86_fp80|fp128|uitofp|fptoui)\b' <<<"$code" || true
}

for arch in 20:2002 22:2201 35:3510; do
  found=$(forbidden "${arch#*:}" "#include \"ascend/kernels/arch${arch%:*}.cpp\"")
  [[ -z $found ]] || { echo "arch${arch%:*} has: $found"; exit 1; }
done

for wrong in 'float f(float x) { return x * 0.1; }' 'float f(unsigned n) { return n; }' \
  'unsigned f(float x) { return x; }'; do
  found=$(forbidden 2201 "$wrong")
  [[ -n $found ]] || { echo "not noticed: $wrong"; exit 1; }
done

# Under the vendor's CPU headers, sqrt takes and returns a double.
clang++-19 -std=c++17 -pedantic-errors -D__NPU_ARCH__=2002 -I"$src" -I"$src/ascend/model/include" \
  -fsyntax-only -x c++ - <<<'#include "kernel_operator.h"
#define sqrt(x) __builtin_sqrt(x)
#include "ascend/kernels/arch20.cpp"'

if grep -rnE '^ +TPipe \w+_;' "$src/ascend"; then
  echo "a TPipe is a member of a class"
  exit 1
fi

# Rule M1: what an architecture lacks does not compile for it.
offers() {
  clang++-19 -std=c++17 -D__NPU_ARCH__="$1" -I"$src" -I"$src/ascend/model/include" \
    -fsyntax-only -x c++ - <<<"#include \"kernel_operator.h\"
$2" 2>/dev/null
}
only_on() {
  if ! offers "$1" "$3" || offers "$2" "$3"; then
    echo "must compile for $1 and not for $2: $3"
    exit 1
  fi
}
only_on 2201 2002 'AscendC::DataCopyExtParams params(1, 4, 0, 0, 0);'
only_on 2201 2002 'bfloat16_t value;'
only_on 3510 2201 '#include "simt_api/asc_simt.h"'
if offers 2201 'void f(AscendC::GlobalTensor<bool> t) { t.SetGlobalBuffer(nullptr); }'; then
  echo "a tensor of bool compiles"
  exit 1
fi
