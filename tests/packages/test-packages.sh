#!/usr/bin/env bash
# Builds each package from the last commit, and uses it in a clean place outside the checkout.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
tools=$root/.venv/bin
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH

git clone -q "$root" source
version=$(sed -n 's/^project(axisfold VERSION \([0-9.]*\).*/\1/p' source/CMakeLists.txt)
awk '/^```python/ { inside = 1; next } inside && /^```/ { exit } inside' source/README.md > example.py
test -s example.py

try_python() {
  "${2:-$tools/python}" -m venv --clear env
  env/bin/pip install -q "$1"
  env/bin/python example.py
  env/bin/python source/tests/packages/check_notices.py
  test "$(env/bin/python -c 'import axisfold; print(axisfold.__version__)')" = "$version"
  echo "ok: $1"
}

"$tools/python" -m build --sdist --outdir dist source > /dev/null

# The wheel, built as cibuildwheel's image would build it, but with no Docker: GCC 14 on glibc 2.28.
# That image links the newer parts of libstdc++ statically. Here all of it is.
command -v micromamba > /dev/null || { echo "The wheel's compiler needs micromamba" >&2; exit 1; }
micromamba create -q -y -p "$work/old" -c conda-forge python=3.12 pip gxx=14 \
  sysroot_linux-64=2.28 libhwy=1.4
micromamba create -q -y -p "$work/new" -c conda-forge python=3.14 pip
TIMEFORMAT='The wheel took %0R s to build, and %0U s of CPU time'
time CC=$work/old/bin/gcc CXX=$work/old/bin/g++ LDFLAGS='-static-libstdc++ -static-libgcc' \
  CMAKE_ARGS=-DCMAKE_PREFIX_PATH=$work/old old/bin/python -m pip wheel -q --no-deps -w dist ./source
PATH=$tools:$PATH auditwheel repair --plat manylinux_2_28_x86_64 --wheel-dir repaired dist/*.whl
wheel=$(echo repaired/*-cp312-abi3-*manylinux_2_28*.whl)
echo "The wheel has $(stat --format %s "$wheel") bytes"
test "$(stat --format %s "$wheel")" -lt 10000000
if "$tools/python" -m zipfile --list "$wheel" | grep -iE 'ascend|cann|\.libs/.*\.so'; then exit 1; fi
try_python "$wheel" old/bin/python
try_python "$wheel" new/bin/python
module=$(echo env/lib/python3.14/site-packages/axisfold/_core*.so)
if ldd "$module" | grep -vE 'linux-vdso|ld-linux|lib(c|m|dl|pthread)\.so'; then exit 1; fi
test "$(nm --dynamic --defined-only --just-symbols "$module" | LC_ALL=C sort | xargs)" = \
  "PyInit__core axisfold_version"

# From here on only the packaging is in question, and one instruction set builds sooner.
export CMAKE_ARGS=-DAXISFOLD_OMIT_TARGETS=avx512,avx2
micromamba create -q -y -p "$work/oldest" -c conda-forge python=3.10 pip
try_python dist/*.tar.gz oldest/bin/python
try_python "git+file://$work/source"

mkdir outer
cat > outer/CMakeLists.txt << EOF
cmake_minimum_required(VERSION 3.22)
project(outer LANGUAGES CXX)
add_subdirectory($work/source axisfold)
add_subdirectory($work/source/examples/cpp tour)
EOF
cmake -S outer -B outer/build -G Ninja -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_LIBDIR=lib \
  "$CMAKE_ARGS" > /dev/null
cmake --build outer/build > /dev/null
outer/build/tour/tour
echo "ok: add_subdirectory"

cmake --install outer/build --prefix "$work/prefix" > /dev/null
cmake -S source/examples/cpp -B found -G Ninja "-DCMAKE_PREFIX_PATH=$work/prefix" > /dev/null
cmake --build found > /dev/null
found/tour
echo "ok: find_package"

export PKG_CONFIG_PATH=$work/prefix/lib/pkgconfig
test "$(pkg-config --modversion axisfold)" = "$version"
g++ -std=c++20 source/examples/cpp/tour.cpp $(pkg-config --cflags --libs axisfold) -o tour
LD_LIBRARY_PATH=$work/prefix/lib ./tour
echo "ok: pkg-config"

exported=$(nm --dynamic --defined-only --demangle --just-symbols prefix/lib/libaxisfold.so)
grep -q '^axisfold::var(' <<< "$exported"
if grep -vE '^(typeinfo (name )?for |vtable for )?axisfold::' <<< "$exported"; then exit 1; fi
if grep -E '^axisfold::(api|core|cpu)::' <<< "$exported"; then exit 1; fi
echo "ok: only public symbols are exported"
