#!/usr/bin/env bash
# Builds and tests with another toolchain: clang, highway-1.4, aarch64, macos (which only builds),
# windows, free-threaded, torch-2.10 or oldest-hosts (the last two on the module of `make module`).
# Further arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."

toolchain=$1
shift
build=$PWD/build/$toolchain
options=(-DAXISFOLD_PYTHON=ON "-DPython_EXECUTABLE=$PWD/.venv/bin/python")

# Takes the route of a machine without Highway, with the headers in $1 in place of the download.
fetch_highway_from() {
  mkdir -p "$build/highway"
  ln -sfn "$1" "$build/highway/hwy"
  options+=(-DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON "-DFETCHCONTENT_SOURCE_DIR_HIGHWAY=$build/highway")
}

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
    options+=(-DAXISFOLD_C_LIBRARIES=OFF)
    fetch_highway_from "$prefix/include/hwy"
    ;;
  aarch64)
    # GoogleTest is built from Debian's source.
    cross=(-DCMAKE_TOOLCHAIN_FILE="$PWD/cmake/aarch64-qemu.cmake" "-DCMAKE_INSTALL_PREFIX=$build/prefix")
    cmake -S /usr/src/googletest -B "$build/googletest" -G Ninja -DBUILD_GMOCK=OFF "${cross[@]}"
    cmake --build "$build/googletest" --target install
    options=("${cross[@]}" "-DGTest_DIR=$build/prefix/lib/cmake/GTest")
    fetch_highway_from /usr/include/hwy
    # qemu 7.2 itself aborts when the forked child of a threaded program starts a thread.
    export GTEST_FILTER=-Process.AForkedChildGetsThreadsOfItsOwn
    ;;
  macos)
    # The Python module too, against the headers of that system's Python and NumPy.
    prefix=$build-prefix
    version=$(.venv/bin/python -c 'import sys; print(*sys.version_info[:2], sep=".")')
    if [[ ! -d $prefix/packages/numpy ]]; then
      command -v micromamba > /dev/null || { echo "macOS's Python needs micromamba" >&2; exit 1; }
      micromamba create -q -y -p "$prefix" --platform osx-arm64 -c conda-forge --no-deps \
        "python=$version"
      .venv/bin/pip install -q --no-compile --platform macosx_14_0_arm64 --only-binary :all: \
        --target "$prefix/packages" numpy
    fi
    options+=(-DCMAKE_TOOLCHAIN_FILE="$PWD/cmake/macos-zig.cmake"
      "-DPython_INCLUDE_DIR=$prefix/include/python$version"
      "-DPython_NumPy_INCLUDE_DIR=$prefix/packages/numpy/_core/include")
    fetch_highway_from /usr/include/hwy
    PATH=$PWD/.venv/bin:$PATH
    cmake --preset release -B "$build" -G Ninja -DAXISFOLD_WERROR=ON "${options[@]}" "$@"
    exec cmake --build "$build"
    ;;
  windows)
    exec tools/test-windows.sh "$@"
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
  torch-2.10)
    [[ -d $build ]] ||
      .venv/bin/pip install -q --no-compile --target "$build" 'torch==2.10.*' 'torchvision==0.25.*'
    PYTHONPATH=$build:$PWD/build/dev/python OMP_WAIT_POLICY=passive exec .venv/bin/pytest -q \
      -n "$(nproc)" $(grep -rl --include 'test_*.py' torch tests/python)
    ;;
  oldest-hosts)
    [[ -d $build ]] || .venv/bin/pip install -q --no-compile --no-deps --target "$build" \
      'numpy==2.0.*' 'pandas==2.2.*' 'xarray==2025.11.*' pytz
    PYTHONPATH=$build:$PWD/build/dev/python exec .venv/bin/pytest -q -n "$(nproc)" \
      $(find tests/python -name 'test_*.py' | grep -E 'accelerate|pandas|xarray')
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
