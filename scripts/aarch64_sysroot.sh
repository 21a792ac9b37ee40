#!/usr/bin/env bash
# Unpacks Debian's arm64 builds of hearth's libraries into a folder, by default build/sysroot.
# Does nothing if it has them all.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/foreign_packages.sh
source "$root/scripts/foreign_packages.sh"

sysroot=$(realpath -m "${1:-$root/build/sysroot}")
mapfile -t libraries < <(library_packages)
libraries+=(libcmocka-dev libjansson-dev)
[ "$(cat "$sysroot/.complete" 2>/dev/null)" != "${libraries[*]}" ] || exit 0
open_apt arm64 "$sysroot/apt"
unpack_packages "$sysroot" "${libraries[@]}"
rm -r "$sysroot/apt"
echo "${libraries[*]}" >"$sysroot/.complete"
