#!/usr/bin/env bash
# Cross-compiles the C++ library, its tests and the wheel for Windows, and tests them under Wine.
# Arguments go to CMake.
set -euo pipefail
cd "$(dirname "$0")/.."
tools/install-packages.sh wine wine64

build=$PWD/build/windows
prefix=$build-prefix
toolchain=$PWD/cmake/windows-zig.cmake
PATH=$PWD/.venv/bin:$PATH
version=$(python -c 'import sys; print(*sys.version_info[:2], sep=".")')
tag=cp${version/./}
unset PYTHONPATH
export WINEPREFIX=$build-wine WINEDEBUG=-all WINEPATH=$prefix/Library/bin

install_for_windows() {
  pip install -q --no-compile --platform win_amd64 --only-binary :all: --upgrade \
    --target "$prefix/Lib/site-packages" "$@"
}

if [[ ! -d $prefix ]]; then
  command -v micromamba > /dev/null || { echo "Windows' Python needs micromamba" >&2; exit 1; }
  micromamba create -q -y -p "$prefix" --platform win-64 -c conda-forge "python=$version" \
    llvm-openmp ucrt
  # Its headers take the place of the download.
  micromamba create -q -y -p "$prefix/highway" -c conda-forge 'libhwy=1.4'
fi
# pip would leave out the last two, which pytest and pandas need only on Windows.
[[ -d $prefix/Lib/site-packages/numpy ]] ||
  install_for_windows --group wheel nanoarrow colorama tzdata
if [[ ! -d $WINEPREFIX ]]; then
  winecfg -v win10
  wineserver --wait
  # Microsoft's own C library. Wine's lacks functions that NumPy calls.
  cp "$prefix/ucrtbase.dll" "$WINEPREFIX/drive_c/windows/system32/"
fi
export WINEDLLOVERRIDES=ucrtbase=n
# Wine's services keep the output of the program that starts them open, and ctest would wait for it.
trap 'wineserver --kill' EXIT
{ wineserver --persistent && wineboot; } &> /dev/null

cmake -S /usr/src/googletest -B "$build-googletest" -G Ninja --toolchain "$toolchain" \
  -DBUILD_GMOCK=OFF "-DCMAKE_INSTALL_PREFIX=$prefix/Library"
cmake --build "$build-googletest" --target install

options=(
  -DAXISFOLD_TESTS=ON -DAXISFOLD_WERROR=ON "-DGTest_DIR=$prefix/Library/lib/cmake/GTest"
  -DCMAKE_DISABLE_FIND_PACKAGE_hwy=ON "-DFETCHCONTENT_SOURCE_DIR_HIGHWAY=$prefix/highway/include"
  -DOpenMP_CXX_FLAGS=-fopenmp=libomp -DOpenMP_CXX_LIB_NAMES=omp
  "-DOpenMP_omp_LIBRARY=$prefix/Library/lib/libomp.lib"
  "-DPython_EXECUTABLE=$PWD/.venv/bin/python" "-DPython_INCLUDE_DIR=$prefix/include"
  "-DPython_LIBRARY=$prefix/libs/python${version/./}.lib"
  "-DPython_NumPy_INCLUDE_DIR=$prefix/Lib/site-packages/numpy/_core/include"
)
SETUPTOOLS_EXT_SUFFIX=.$tag-win_amd64.pyd CMAKE_ARGS="${options[*]} -DNB_SUFFIX=.$tag-win_amd64.pyd $*" \
  pip wheel -v --no-build-isolation --no-deps -w "$build" . -C "build-dir=$build" -C build.targets=all \
  -C "cmake.toolchain-file=$toolchain" -C cmake.python-hints=false -C install.strip=false \
  -C "wheel.tags=$tag-$tag-win_amd64"
ctest --test-dir "$build" --output-on-failure -j "$(nproc)"

install_for_windows --no-deps "$build"/axisfold-*.whl
wine "$prefix/python.exe" tests/packages/check_wheel.py < /dev/null 2>&1 | cat
