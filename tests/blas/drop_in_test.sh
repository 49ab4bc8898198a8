#!/bin/bash
# libaxisfold_blas in front of the reference BLAS: preloaded into netlib's level 1 testers (Debian's
# libblas-test), and linked ahead of it.
set -euo pipefail
LIBDIR=$1
reference=$2

fail() {
  echo "$*" >&2
  exit 1
}

[[ -x $reference/xblat1s ]] || fail "no testers in $reference: apt-get install libblas-test"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

declare -A tester_of=(
  [snrm2_]=xblat1s [dnrm2_]=xblat1d [scnrm2_]=xblat1c [dznrm2_]=xblat1z
  [cblas_snrm2]=xscblat1 [cblas_dnrm2]=xdcblat1 [cblas_scnrm2]=xccblat1 [cblas_dznrm2]=xzcblat1)

diff <(printf '%s\n' "${!tester_of[@]}" | sort) \
  <(nm --dynamic --defined-only --format=just-symbols "$LIBDIR/libaxisfold_blas.so" | sort)

# The testers exit with 0 whatever they find, so their report decides.
passes() {
  ! grep -q FAIL report && grep -iA1 " ${1%_} *$" report | grep -q -- '- PASS -'
}

bound_to_us() {
  grep -q "binding file ./program .* to .*libaxisfold_blas.so.* symbol \`$1'" bindings.*
}

for symbol in "${!tester_of[@]}"; do
  ln -sf "$reference/${tester_of[$symbol]}" program
  (
    export LD_DEBUG=bindings LD_DEBUG_OUTPUT=bindings
    LD_PRELOAD="$LIBDIR/libaxisfold_blas.so" ./program
  ) >report
  passes "$symbol" || fail "$symbol fails: $(cat report)"
  bound_to_us "$symbol" || fail "$symbol was not taken from libaxisfold_blas"
  rm bindings.*

  # The control: a wrong routine in the same place must be caught.
  cc -x c -shared -o wrong.so - <<<"double $symbol(void) { return 0; }"
  LD_PRELOAD=./wrong.so ./program >report
  if passes "$symbol"; then fail "${tester_of[$symbol]} does not notice a wrong $symbol"; fi
  echo "${tester_of[$symbol]}: $symbol is ours, and passes"
done

rm program
cat >program.c <<'PROGRAM'
double cblas_dnrm2(int n, const double* x, int incx);
double cblas_dasum(int n, const double* x, int incx);
int main(void) {
  const double x[] = {3, 4};
  return cblas_dnrm2(2, x, 1) == 5 && cblas_dasum(2, x, 1) == 7 ? 0 : 1;
}
PROGRAM
cc program.c -o program -L"$LIBDIR" -Wl,-rpath,"$LIBDIR" -laxisfold_blas -l:libblas.so.3
LD_DEBUG=bindings LD_DEBUG_OUTPUT=bindings ./program
bound_to_us cblas_dnrm2 || fail "linked ahead, cblas_dnrm2 was not taken from libaxisfold_blas"
echo "linked ahead: cblas_dnrm2 is ours, and cblas_dasum still works"
