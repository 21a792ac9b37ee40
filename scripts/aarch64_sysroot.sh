#!/usr/bin/env bash
# Unpacks Debian's arm64 builds of hearth's libraries into a folder, by default build/sysroot.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/foreign_packages.sh
source "$root/scripts/foreign_packages.sh"

sysroot=$(realpath -m "${1:-$root/build/sysroot}")
mapfile -t libraries < <(library_packages)
open_apt arm64 "$sysroot/apt"
unpack_packages "$sysroot" "${libraries[@]}" libcmocka-dev
rm -r "$sysroot/apt"
touch "$sysroot/.complete"
