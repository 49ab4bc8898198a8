#!/usr/bin/env bash
# Builds the Ascend operators and, with --run, checks them. See docs/reference/card.md.
set -euo pipefail
root=$(cd "$(dirname "$0")" && pwd)

usage() {
  cat <<'END'
Usage: build.sh --soc=SOC [--ops=NAME,...] [--run] [--pkg] [--build-dir=DIR]

  --soc        ascend310p, ascend910b, ascend910_93, ascend950, or a chip such as Ascend910B3
  --ops        reduce_all, reduce_std_v2_update, sync_batch_norm_gather_stats, snrm2 and scnrm2;
               all of them by default, but the package has reduce_all only if it is named
  --run        check the operators, and print ReduceAll's table of times
  --pkg        also build the operator package, which needs the CANN toolkit
  --build-dir  where to build; one that is already configured is used as it is

Without a CANN toolkit (ASCEND_HOME_PATH), the kernels are built for the checking model.
END
}

refuse() {
  echo "build.sh: $1" >&2
  exit 2
}

tensor_ops=(reduce_all reduce_std_v2_update sync_batch_norm_gather_stats)
known=("${tensor_ops[@]}" snrm2 scnrm2)
ops=("${known[@]}")
soc='' build='' run=false pkg=false ops_named=false
for argument in "$@"; do
  case $argument in
    --soc=*) soc=${argument#*=} ;;
    --ops=?*) IFS=, read -ra ops <<<"${argument#*=}" && ops_named=true ;;
    --build-dir=*) build=${argument#*=} ;;
    --run) run=true ;;
    --pkg) pkg=true ;;
    -h | --help) usage && exit ;;
    *) refuse "$argument is not an option; see --help" ;;
  esac
done

case ${soc,,} in
  ascend310p*) family=ascend310p ;;
  ascend910b*) family=ascend910b ;;
  ascend910_93*) family=ascend910_93 ;;
  ascend950*) family=ascend950 ;;
  *)
    families="ascend310p, ascend910b, ascend910_93, ascend950"
    refuse "--soc is \"$soc\", but must be $families or one of their chips"
    ;;
esac

packaged=()
for op in "${ops[@]}"; do
  [[ " ${known[*]} " == *" $op "* ]] || refuse "--ops names \"$op\", which is none of: ${known[*]}"
  # Installed, it replaces CANN's own ReduceAll, and breaks the graphs that use that one.
  if [[ $op == reduce_all ]] && ! $ops_named; then continue; fi
  [[ $op == *nrm2 || ($family == ascend310p && $op == reduce_*) ]] || packaged+=("$op")
done

if [[ -n ${ASCEND_HOME_PATH:-} ]]; then
  echo "Building for $family with the CANN toolkit in $ASCEND_HOME_PATH."
  build=${build:-$root/build/$family}
  options=(-DAXISFOLD_ASCEND_TOOLKIT=ON -DAXISFOLD_ASCEND_SOC="$family")
  if $pkg && ((${#packaged[@]} == 0)); then
    refuse "the operator package has none of these on $family: ${ops[*]}"
  fi
else
  if $pkg; then refuse "--pkg needs the CANN toolkit, and ASCEND_HOME_PATH is not set"; fi
  echo "No CANN toolkit (ASCEND_HOME_PATH is not set):" \
    "building for the checking model, not for a card."
  build=${build:-$root/build/ascend-model}
  options=(-DAXISFOLD_CARD_ON_MODEL=ON)
  export AXISFOLD_SOC=$soc
fi

[[ -f $build/cmake_install.cmake ]] || cmake -S "$root" -B "$build" "${options[@]}"
cmake --build "$build" --target axisfold_self_check \
  --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"

if $pkg; then
  cmake -S "$root/src/ascend/package" -B "$build/package" -DCMAKE_BUILD_TYPE=Release \
    -DASCEND_COMPUTE_UNIT="$family" -DAXISFOLD_OPS="$(IFS=';' && echo "${packaged[*]}")"
  cmake --build "$build/package" --target binary
  cmake --build "$build/package" --target package
fi

if $run; then
  "$build/src/card/axisfold_self_check" --ops="$(IFS=, && echo "${ops[*]}")"
fi
