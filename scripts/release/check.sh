#!/usr/bin/env bash
# The slow checks of `./dev release-check`, on the latest commit. See docs/reference/installing.md.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
work=$root/build/release
checks=(source deb recorder aarch64 tests)

say() { printf 'release-check: %s\n' "$*" >&2; }
fail() {
    say "$@"
    exit 1
}

# shellcheck source=scripts/packages.sh
source "$root/scripts/packages.sh"

# Only the bare system is kept between runs.
new_system() {
    if [ ! -e "$work/bare.done" ]; then
        as_root rm -rf --one-file-system "$work/bare"
        as_root debootstrap --variant=minbase "${HEARTH_SUITE:-bookworm}" "$work/bare" \
            ${HEARTH_MIRROR:+"$HEARTH_MIRROR"}
        touch "$work/bare.done"
    fi
    remove_system
    as_root cp -a "$work/bare" "$work/system"
    as_root cp -L /etc/resolv.conf /etc/hosts "$work/system/etc/"
    as_root install -m 755 "$root/scripts/release/inside.sh" "$work/system/usr/local/bin/inside"
    as_root install -d -m 777 "$work/system/given"
}

remove_system() { as_root rm -rf --one-file-system "$work/system"; }

# Its mounts and processes are in namespaces of their own, and end with it.
inside() {
    as_root unshare --mount --pid --fork --kill-child --mount-proc="$work/system/proc" \
        chroot "$work/system" env -i PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin inside "$@"
}

check_source() {
    new_system
    git clone --quiet "file://$root" "$work/system/given/hearth"
    inside source
    rm -rf "$work/packages"
    cp -r "$work/system/given/packages" "$work/packages"
}

check_tests() {
    local files
    read -ra files <<<"${HEARTH_TESTS:-}"
    new_system
    git clone --quiet "file://$root" "$work/system/given/hearth"
    # npm there trusts what this machine does, which matters behind a proxy with its own authority.
    cp "${NODE_EXTRA_CA_CERTS:-/etc/ssl/certs/ca-certificates.crt}" "$work/system/given/authorities.pem"
    inside tests "${files[@]}"
}

check_package() {
    [ -d "$work/packages" ] || fail "the check 'source' makes the packages, so run it first"
    new_system
    cp "$work"/packages/* "$work/system/given/"
    inside "$1"
}

check_aarch64() {
    local folder=$work/aarch64 sysroot=$root/build/sysroot
    "$root/scripts/aarch64_sysroot.sh"
    rm -rf "$folder"
    git clone --quiet "file://$root" "$folder"
    cmake -S "$folder" -B "$folder/build" --toolchain "$folder/cmake/aarch64.cmake" \
        "-DCMAKE_SYSROOT=$sysroot" -DHEARTH_WERROR=ON
    cmake --build "$folder/build" --parallel "$(nproc)"
    cmake --install "$folder/build" --prefix "$folder/prefix"
    diff -r "$root/build/packaging/man1" "$folder/prefix/share/man/man1"

    local emulated=(qemu-aarch64 -L "$sysroot") profile=$root/tests/fixtures/version1.hearth words
    for words in "info --json" "report --stdio" "export --format folded -o -"; do
        read -ra words <<<"$words"
        "$root/build/hearth" "${words[@]}" -i "$profile" >"$folder/expected"
        "${emulated[@]}" "$folder/prefix/bin/hearth" "${words[@]}" -i "$profile" |
            diff "$folder/expected" -
    done
    "${emulated[@]}" "$folder/build/hearth-recorder" info -i "$profile"
    ctest --test-dir "$folder/build" --output-on-failure --no-tests=error
}

run_check() {
    case $1 in
    source) check_source ;;
    deb | recorder) check_package "$1" ;;
    tests) check_tests ;;
    aarch64) check_aarch64 ;;
    esac
}

[ $# -gt 0 ] || set -- "${checks[@]}"
for check; do
    [[ " ${checks[*]} " = *" $check "* ]] || fail "there is no check '$check'; choose from ${checks[*]}"
done
if [ "$*" != aarch64 ]; then
    as_root true || fail "a bare system needs root or sudo; only the check 'aarch64' does not"
    [ "$(cat /proc/sys/kernel/perf_event_paranoid)" -le 2 ] ||
        fail "an ordinary user cannot record here; run: sudo sysctl kernel.perf_event_paranoid=2"
fi
git -C "$root" diff --quiet HEAD || say "changes that are not committed are left out"
mkdir -p "$work"
exec 9>"$work/lock"
flock --nonblock 9 || fail "another check is using $work; wait for it to end"

for check; do
    SECONDS=0
    # Called from `if` or before `||`, a function would continue after a failure.
    set +e
    (
        set -e
        run_check "$check"
    ) >"$work/$check.log" 2>&1
    status=$?
    set -e
    if [ "$status" != 0 ]; then
        tail -n 40 "$work/$check.log" >&2
        fail "$check failed; the whole log is $work/$check.log"
    fi
    [ "$check" = aarch64 ] || remove_system
    say "$check passed in $SECONDS seconds"
done
