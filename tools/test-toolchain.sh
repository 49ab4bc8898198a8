#!/usr/bin/env bash
# Builds and tests with another toolchain: clang, highway-1.4, aarch64 or free-threaded. Further
# arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."

toolchain=$1
shift
build=$PWD/build/$toolchain
options=(-DAXISFOLD_PYTHON=ON "-DPython_EXECUTABLE=$PWD/.venv/bin/python")
case $toolchain in
  clang)
    # File by file, which finds a missing #include.
    options+=(-DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_UNITY_BUILD=OFF)
    ;;
  highway-1.4)
    prefix=$PWD/build/highway-1.4-prefix
    if [[ ! -d $prefix ]]; then
      command -v micromamba > /dev/null || { echo "Highway 1.4 needs micromamba" >&2; exit 1; }
      micromamba create -q -y -p "$prefix" -c conda-forge 'libhwy=1.4'
    fi
    # Only the engine uses Highway.
    options+=("-Dhwy_DIR=$prefix/lib/cmake/hwy" -DAXISFOLD_C_LIBRARIES=OFF)
    ;;
  aarch64)
    # On Arm the engine needs only Highway's headers, and GoogleTest is built from Debian's source.
    cross=(-DCMAKE_TOOLCHAIN_FILE="$PWD/cmake/aarch64-qemu.cmake" "-DCMAKE_INSTALL_PREFIX=$build/prefix")
    cmake -S /usr/src/googletest -B "$build/googletest" -G Ninja -DBUILD_GMOCK=OFF "${cross[@]}"
    cmake --build "$build/googletest" --target install
    mkdir -p "$build/prefix/include" "$build/prefix/lib/cmake/hwy"
    ln -sfn /usr/include/hwy "$build/prefix/include/hwy"
    cp /usr/lib/*/cmake/hwy/hwy-config-version.cmake "$build/prefix/lib/cmake/hwy"
    echo 'add_library(hwy::hwy INTERFACE IMPORTED)
          set_target_properties(hwy::hwy PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_INSTALL_PREFIX}/include")' \
      > "$build/prefix/lib/cmake/hwy/hwy-config.cmake"
    options=("${cross[@]}" "-Dhwy_DIR=$build/prefix/lib/cmake/hwy" "-DGTest_DIR=$build/prefix/lib/cmake/GTest")
    ;;
  free-threaded)
    python=$build-prefix/bin/python
    if [[ ! -x $python ]]; then
      command -v micromamba > /dev/null || { echo "Free-threaded Python needs micromamba" >&2; exit 1; }
      micromamba create -q -y -p "$build-prefix" -c conda-forge python-freethreading pip
      "$python" -m pip install -q nanobind numpy
    fi
    cmake --preset release -B "$build" -G Ninja -DAXISFOLD_PYTHON=ON "-DPython_EXECUTABLE=$python" \
      -DAXISFOLD_C_LIBRARIES=OFF -DAXISFOLD_TARGETS=best "$@"
    cmake --build "$build" --target _core
    PYTHONPATH=$build/python exec "$python" tests/python/free_threaded.py
    ;;
  *)
    echo "Unknown toolchain: $toolchain" >&2
    exit 2
    ;;
esac

cmake --preset dev -B "$build" "${options[@]}" "$@"
cmake --build "$build"
export OMP_WAIT_POLICY=passive
ctest --test-dir "$build" --output-on-failure -j "$(nproc)" -LE 'slow|install'
if [[ $toolchain != aarch64 ]]; then
  PYTHONPATH=$build/python .venv/bin/pytest -q -n "$(nproc)" tests/python/kernels
fi
