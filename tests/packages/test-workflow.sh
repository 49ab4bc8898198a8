#!/usr/bin/env bash
# Checks the GitHub workflow and cibuildwheel's settings, as far as that goes without running them.
set -euo pipefail
cd "$(dirname "$0")/../.."

prefix=$PWD/build/actionlint-prefix
if [[ ! -d $prefix ]]; then
  command -v micromamba > /dev/null || { echo "actionlint needs micromamba" >&2; exit 1; }
  micromamba create -q -y -p "$prefix" -c conda-forge actionlint
fi
"$prefix/bin/actionlint" .github/workflows/*.yml
echo "ok: actionlint"

while read -r platform architecture tag; do
  diff <(.venv/bin/cibuildwheel --print-build-identifiers --platform "$platform" --archs "$architecture") \
    <(printf "%s-$tag\n" cp310 cp311 cp312 cp314t)
  echo "ok: $tag"
done << EOF
linux x86_64 manylinux_x86_64
linux aarch64 manylinux_aarch64
macos x86_64 macosx_x86_64
macos arm64 macosx_arm64
windows AMD64 win_amd64
EOF
