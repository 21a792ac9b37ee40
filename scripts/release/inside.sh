#!/usr/bin/env bash
# The part of check.sh that runs inside a bare Debian system, where /given has the files to test.
set -euxo pipefail

# Every bare system has these, stripped and without frame pointers.
busy=(sh -c 'head -c 400M /dev/zero | sha256sum')

as_user() { runuser -u user -- env -C /home/user HOME=/home/user inside "$@"; }

# Takes a URL that hearth printed, and a route of its profile. A bare system has no curl.
api() {
    [[ $1 =~ ^http://([^:]+):([0-9]+)/p/([^/#?]+).*#token=(.+)$ ]]
    local parts=("${BASH_REMATCH[@]}")
    {
        printf 'GET /api/v1/profiles/%s/%s HTTP/1.0\r\nHost: %s:%s\r\nAuthorization: Bearer %s\r\n\r\n' \
            "${parts[3]}" "$2" "${parts[1]}" "${parts[2]}" "${parts[4]}" >&3
        cat <&3
    } 3<>"/dev/tcp/${parts[1]}/${parts[2]}"
}

# Takes a pattern, and a command that serves a profile whose flamegraph must eventually match it.
serves() {
    local pattern=$1 url="" server
    shift
    : >served.log
    "$@" >>served.log 2>&1 &
    server=$!
    set +x
    until [ -n "$url" ] && api "$url" flame | grep -a "$pattern" >/dev/null; do
        if ! kill -0 "$server" || { [ -n "$url" ] && ((SECONDS > 120)); }; then
            cat served.log
            return 1
        fi
        sleep 1
        [ -n "$url" ] || SECONDS=0
        url=$(grep -m1 '^http://' served.log || true)
    done
    set -x
    kill "$server"
    wait "$server" || true
    cat served.log
}

records() {
    "$1" --version
    "$1" doctor
    "$1" record -o busy.hearth -- "${busy[@]}"
    "$1" info -i busy.hearth | grep sha256sum
    "$1" record --wall -o wall.hearth sleep 0.3
    "$1" info -i wall.hearth | grep off-cpu
    "$1" record --heap --heap-rate 1 -o heap.hearth -- sort /etc/passwd
    "$1" info -i heap.hearth | grep 'alloc-bytes: [1-9]'
}

does_main_job() {
    records "$1"
    "$1" export -i busy.hearth --format folded -o - | grep '^sha256sum;.*__libc_start_main' >/dev/null
    serves __libc_start_main "$1" serve --listen 127.0.0.1:0 busy.hearth
}

# The README's commands as a newcomer types them, and then hearth without its checkout.
follows_readme() {
    cp -r /given/hearth hearth
    serves run_indexer env -C hearth ./dev run
    (
        cd hearth
        cmake -S . -B build
        cmake --build build
        sudo cmake --install build
        ./dev package
        cp -r build/packages /given/
    )
    rm -rf hearth
    does_main_job hearth
}

passes_tests() {
    cp -r /given/hearth hearth
    env -C hearth NODE_EXTRA_CA_CERTS=/given/authorities.pem ./dev test "$@"
}

prepare() {
    mount -t sysfs -o ro sysfs /sys
    mount -t devpts -o newinstance,ptmxmode=666 devpts /dev/pts
    mount -t tmpfs tmpfs /dev/shm
    # This system shares the machine's network, so packages must not start their servers.
    printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
    chmod +x /usr/sbin/policy-rc.d
    useradd --create-home user
    export DEBIAN_FRONTEND=noninteractive
}

allow_sudo() {
    apt-get install -y -qq --no-install-recommends sudo
    echo 'user ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/user
}

case $1 in
source)
    prepare
    allow_sudo
    as_user follows_readme
    ;;
tests)
    prepare
    allow_sudo
    as_user passes_tests "${@:2}"
    ;;
deb)
    prepare
    apt-get install -y -qq /given/hearth_*.deb
    as_user does_main_job hearth
    for library in libbpf.so.1 libcurl-gnutls.so.4 libdebuginfod.so.1 libpfm.so.4 libpq.so.5; do ldconfig -p | grep -F "$library"; done
    apt-get install -y -qq man-db
    man hearth record | grep -e --wall
    zgrep '^hearth (' /usr/share/doc/hearth/changelog.gz
    apt-get purge -y -qq hearth
    [ -z "$(find /usr /etc -name '*hearth*')" ]
    ;;
recorder)
    prepare
    tar -xzf /given/hearth-recorder-*.tar.gz -C /opt
    as_user records /opt/hearth-recorder/bin/hearth
    ;;
*) "$@" ;;
esac
