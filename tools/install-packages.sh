#!/usr/bin/env bash
# Installs those of the named Debian or Ubuntu packages that are missing.
set -euo pipefail

if ! command -v dpkg-query > /dev/null; then
  echo "This is not Debian or Ubuntu. Make sure that you have the equivalents of: $*"
  exit 0
fi
missing=()
for package in "$@"; do
  status=$(dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2> /dev/null || true)
  grep -qx installed <<< "$status" || missing+=("$package")
done
((${#missing[@]})) || exit 0

echo "Installing system packages: ${missing[*]}"
as_root=()
((EUID == 0)) || as_root=(sudo)
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
  apt-get install -y -qq --no-install-recommends "${missing[@]}" > /dev/null
