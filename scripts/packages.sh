# shellcheck shell=bash
# Installs, or names, what scripts/packages.txt lists for a step. Sourced by ./dev.

is_present() {
    local kind=${1%%:*} package=$2 alternatives name
    IFS='|' read -ra alternatives <<<"${1#*:}"
    for name in "${alternatives[@]}"; do
        case $kind in
        cmd) command -v "$name" ;;
        pc) pkg-config --exists "$name" ;;
        h) cc -E -x c - <<<"#if !__has_include(<$name>)"$'\n#error\n#endif' ;;
        deb) [ "$(dpkg-query -W -f '${db:Status-Status}' "$package")" = installed ] ;;
        esac >/dev/null 2>&1 && return 0
    done
    return 1
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        return 1
    fi
}

apt_offers() {
    LC_ALL=C apt-cache policy "$1" 2>/dev/null | grep 'Candidate: [0-9]' >/dev/null
}

# Debian starts nginx on port 80, now and at every boot. The tests want only its program.
disable_new_nginx() {
    [[ " $* " == *" nginx "* ]] || return 0
    quietly as_root sh -c 'invoke-rc.d nginx stop; update-rc.d nginx disable' ||
        say "nginx may be running as a service, which the tests do not need"
}

# Takes the required packages and the optional ones, each as one space-separated list.
apt_install() {
    local required=$1 optional=$2 packages package
    read -ra packages <<<"$required"
    if [ -n "$required" ]; then
        say "installing$required"
        quietly as_root apt-get update -qq || say "apt-get update failed; using the existing lists"
    elif [ "$(id -u)" = 0 ] && ! apt_offers bash; then
        quietly apt-get update -qq || true
    fi
    for package in $optional; do
        if apt_offers "$package"; then packages+=("$package"); fi
    done
    [ ${#packages[@]} -gt 0 ] || return 0
    [ -n "$required" ] || say "installing ${packages[*]}"
    if quietly as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${packages[@]}"; then
        disable_new_nginx "${packages[@]}"
        return 0
    fi
    [ -z "$required" ] || fail "could not install the packages; as root, run: apt-get install$required"
    say "continuing without ${packages[*]}"
}

need_packages() {
    local step probe debian fedora arch required="" optional="" for_fedora="" for_arch=""
    while read -r step probe debian fedora arch; do
        if [ "${step%\?}" != "$1" ] || is_present "$probe" "$debian"; then continue; fi
        if [ "$step" = "$1" ]; then
            required+=" $debian" for_fedora+=" $fedora" for_arch+=" $arch"
        else
            optional+=" $debian"
        fi
    done <"${root:?}/scripts/packages.txt"

    if command -v apt-get >/dev/null; then
        [ -z "$required$optional" ] || apt_install "$required" "$optional"
    elif [ -n "$required" ]; then
        fail "some packages are missing. Install them, then run this again.
  Fedora:  sudo dnf install$for_fedora
  Arch:    sudo pacman -S$for_arch
  Debian names, for other systems:$required"
    fi
}
