#!/usr/bin/env bash
# Unpacks Debian's arm64 builds of hearth's libraries into a folder, by default build/sysroot.
# apt works on lists of its own, so this needs no root and changes nothing on the machine.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
sysroot=$(realpath -m "${1:-$root/build/sysroot}")
state=$sysroot/apt
mkdir -p "$state/lists/partial" "$state/archives/partial"
touch "$state/status"
options=(-qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=true
    -o "Dir::State=$state" -o "Dir::State::status=$state/status" -o "Dir::Cache=$state"
    -o "APT::Sandbox::User=$(id -un)")
mapfile -t libraries < <(awk '($1 ~ /^build/ && $2 !~ /^cmd:/) || $2 == "pc:cmocka" { print $3 }' \
    "$root/scripts/packages.txt" | sort -u)

apt-get "${options[@]}" update || echo "some of apt's sources failed; trying the others" >&2
apt-get "${options[@]}" install --yes --download-only --no-install-recommends "${libraries[@]}"
for package in "$state"/archives/*.deb; do dpkg-deb --extract "$package" "$sysroot"; done
# An absolute link would lead to this machine's own files.
find "$sysroot" -type l -lname '/*' | while read -r link; do
    ln -sfnr "$sysroot$(readlink "$link")" "$link"
done
# Where /usr is merged, packages leave this link to the system.
[ -e "$sysroot/lib" ] || ln -s usr/lib "$sysroot/lib"
rm -r "$state"
touch "$sysroot/.complete"
