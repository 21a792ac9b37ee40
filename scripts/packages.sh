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

# Debian starts these servers, now and at every boot. The tests want only their programs.
disable_new_services() {
    local service
    for service in nginx postgresql; do
        [[ " $* " == *" $service "* ]] || continue
        quietly as_root sh -c "invoke-rc.d $service stop; update-rc.d $service disable" ||
            say "$service may be running as a service, which the tests do not need"
    done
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
        disable_new_services "${packages[@]}"
        return 0
    fi
    [ -z "$required" ] || fail "could not install the packages; as root, run: apt-get install$required"
    say "continuing without ${packages[*]}"
}

# Prints the rows of a step, such as build or build?, whose probes fail.
missing_rows() {
    local step probe debian rest
    while read -r step probe debian rest; do
        if [ "$step" = "$1" ] && ! is_present "$probe" "$debian"; then echo "$debian $rest"; fi
    done <"${root:?}/scripts/packages.txt"
}

# Takes rows and a column's number. Prints a space before each package.
packages_in() {
    awk -v column="$2" 'NF && $column != "-" && !seen[$column]++ { printf " %s", $column }' <<<"$1"
}

install_commands() {
    printf '  Fedora:  sudo dnf install%s\n' "$(packages_in "$1" 2)"
    printf '  Arch:    sudo pacman -S%s\n' "$(packages_in "$1" 3)"
    printf '  Debian names, for other systems:%s\n' "$(packages_in "$1" 1)"
}

explain_optional() {
    local step=$1 rows=$2 package lack
    if [ "$step" != build ]; then
        say "without some optional packages, parts of '$step' are skipped"
        return
    fi
    say "without some optional packages, this build lacks:"
    while read -r package _ _ lack; do printf '  %s (%s)\n' "$lack" "$package"; done <<<"$rows" >&2
}

need_packages() {
    local required optional
    required=$(missing_rows "$1") optional=$(missing_rows "$1?")
    [ -n "$required$optional" ] || return 0
    if command -v apt-get >/dev/null; then
        apt_install "$(packages_in "$required" 1)" "$(packages_in "$optional" 1)"
        optional=$(missing_rows "$1?")
        if [ "$1" = build ] && [ -n "$optional" ]; then explain_optional build "$optional"; fi
        return 0
    fi
    if [ -n "$(packages_in "$optional" 2)$(packages_in "$optional" 3)" ]; then
        explain_optional "$1" "$optional"
        install_commands "$optional" >&2
    fi
    [ -z "$required" ] || fail "some required packages are missing. Install them, then run this again.
$(install_commands "$required")"
}
