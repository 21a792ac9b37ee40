# shellcheck shell=bash
# Unpacks Debian's packages of any architecture into a folder. apt works on lists of its own, so
# this needs no root and changes nothing on the machine.

# Takes an architecture and a folder for apt's files, and sets apt_options for the calls below.
open_apt() {
    apt_state=$2
    mkdir -p "$apt_state/lists/partial" "$apt_state/archives/partial"
    touch "$apt_state/status"
    apt_options=(-o "APT::Architecture=$1" -o "APT::Architectures=$1" -o Debug::NoLocking=true
        -o "Dir::State=$apt_state" -o "Dir::State::status=$apt_state/status" -o "Dir::Cache=$apt_state"
        -o "APT::Sandbox::User=$(id -un)")
    apt-get -qq "${apt_options[@]}" update || echo "some of apt's sources failed; trying the others" >&2
}

# Prints the packages of the libraries that hearth is built with.
library_packages() {
    awk '$1 ~ /^build/ && $2 !~ /^cmd:/ { print $3 }' "${root:?}/scripts/packages.txt" | sort -u
}

# Takes a folder and packages, and unpacks those with all that they depend on.
unpack_packages() {
    local folder=$1 package link
    shift
    apt-get -qq "${apt_options[@]}" install --yes --download-only --no-install-recommends "$@"
    for package in "$apt_state"/archives/*.deb; do dpkg-deb --extract "$package" "$folder"; done
    # An absolute link would lead to this machine's own files.
    find "$folder" -type l -lname '/*' | while read -r link; do
        ln -sfnr "$folder$(readlink "$link")" "$link"
    done
    # Where /usr is merged, packages leave these links to the system.
    for link in bin lib lib64; do
        if [ ! -e "$folder/$link" ] && [ -d "$folder/usr/$link" ]; then ln -s "usr/$link" "$folder/$link"; fi
    done
}
