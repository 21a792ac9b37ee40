#!/usr/bin/env bash
# Packs the recorder-only build with every library that it loads but the C library's own, so that
# it runs wherever it is unpacked. Usage: pack_recorder.sh build/hearth-recorder FOLDER
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
recorder=${1:?Usage: pack_recorder.sh EXECUTABLE FOLDER}
folder=${2:?Usage: pack_recorder.sh EXECUTABLE FOLDER}
version=$("$recorder" --version | cut -d' ' -f2)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
top=$stage/hearth-recorder
docs=$top/share/doc/hearth

install -Ds "$recorder" "$top/bin/hearth"
install -Dt "$docs" -m 644 "$root/LICENSE" "$root/packaging/copyright"
install -Dt "$docs/licences" -m 644 "$root"/packaging/licences/*

mapfile -t shared < <(ldd "$recorder" |
    awk '$2 == "=>" && $1 !~ /^(lib(c|m|dl|rt|pthread)\.so|\/|ld-)/ { print $3 }')
# ldd does not list this one, which is loaded only when it is used.
if libbpf=$(pkg-config --variable=libdir libbpf 2>/dev/null) && grep -qF libbpf.so.1 "$recorder"; then
    shared+=("$libbpf/libbpf.so.1")
fi
install -Dt "$top/lib/hearth-recorder" -m 644 "${shared[@]}"
install -Dt "$top/lib/systemd/system" -m 644 "$root/packaging/hearth-agent.service"

# Debian has each library's own notice in the package that contains it.
mapfile -t archives < <(sed -nE '/NOTFOUND$/d; s/^[^/]*(_ARCHIVE|IBERTY_LIBRARY):FILEPATH=//p' \
    "$(dirname "$recorder")/CMakeCache.txt")
patterns=()
for library in "${shared[@]}" "${archives[@]}"; do
    patterns+=("*/$(basename "$(dirname "$library")")/${library##*/}")
done
if owners=$(dpkg-query --search "${patterns[@]}" 2>/dev/null); then
    cut -d: -f1 <<<"$owners" | sort -u | while read -r package; do
        install -m 644 "/usr/share/doc/$package/copyright" "$docs/licences/$package" ||
            echo "the archive lacks the notice of $package; add it before you pass it on" >&2
    done
else
    echo "the archive lacks its libraries' own notices; add them before you pass it on" >&2
fi

mkdir -p "$folder"
tar -czf "$folder/hearth-recorder-$version-$(uname -m).tar.gz" -C "$stage" \
    --owner=0 --group=0 --mode=u=rwX,go=rX hearth-recorder
