#!/bin/bash
# build.sh, in a build that is already made. Usage: SOURCE_DIR BINARY_DIR
set -euo pipefail
unset ASCEND_HOME_PATH
script=("$1/build.sh" --build-dir="$2")

# expect STATUS WORDS ARGUMENT...
expect() {
  local status=0
  output=$("${script[@]}" "${@:3}" 2>&1) || status=$?
  [[ $status == "$1" && $output == *"$2"* ]] || { echo "${*:3} gave $status: $output"; exit 1; }
}

expect 0 'No CANN toolkit' --ops=snrm2,scnrm2 --soc=ascend950 --run
[[ $output == *'[Success] 4 passed, 0 skipped and 0 failed on the checking model of ascend950'* ]]
expect 0 'the checking model of ascend910b: 40 cores' --ops=reduce_all --soc=Ascend910B3 --run
[[ $output == *'| [4, 3, 5] | [2] | [4, 3] | | | | | | right on the model |'* ]]
expect 1 '[Failure] 0 passed, 2 skipped' --ops=snrm2 --soc=ascend310p --run
expect 2 '"Ascend910B9"' --soc=Ascend910B9 --run
expect 2 '--soc is "ascend311"' --soc=ascend311
expect 2 '--ops names "sum"' --ops=snrm2,sum --soc=ascend950
expect 2 '--pkg needs the CANN toolkit' --soc=ascend950 --pkg
expect 2 '--fast is not an option' --fast

# With a toolkit, as far as the commands that it gives to CMake.
cmake() { echo "cmake $*"; }
export -f cmake
export ASCEND_HOME_PATH=$2
expect 0 'OPS=reduce_std_v2_update;sync_batch_norm_gather_stats' --soc=ascend910b --pkg
expect 0 'OPS=reduce_all;reduce_std_v2_update' --soc=ascend910b --pkg \
  --ops=reduce_all,snrm2,reduce_std_v2_update
