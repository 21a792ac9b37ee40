#!/usr/bin/env bash
# vm_image.sh ARCH FOLDER: leaves Debian's kernel for amd64 or arm64 in FOLDER/kernel, and a system
# with hearth's libraries in FOLDER/initramfs. Does nothing if they are up to date.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/foreign_packages.sh
source "$root/scripts/foreign_packages.sh"

arch=$1
folder=$(realpath -m "$2")
mapfile -t packages < <(library_packages)
packages+=(busybox util-linux python3-minimal)
# What the shared folder needs. A kernel may have some of them built in.
modules=(virtio virtio_ring virtio_pci_modern_dev virtio_pci_legacy_dev virtio_pci netfs fscache 9pnet
    9pnet_virtio 9p)

recipe=$(cat "${BASH_SOURCE[0]}" - <<<"${packages[*]}" | sha256sum)
[ "$(cat "$folder/recipe" 2>/dev/null)" != "$recipe" ] || exit 0

echo "dev: fetching Debian's kernel and libraries for $arch" >&2
work=$folder/work
system=$work/system
rm -rf "$folder"
mkdir -p "$system"/{dev,proc,sys,tmp,host,etc} "$work/kernel"
open_apt "$arch" "$work/apt"
image=$(apt-cache "${apt_options[@]}" depends "linux-image-$arch" | awk '$1 == "Depends:" { print $2; exit }')
if [ -z "$image" ]; then
    echo "dev: apt offers no linux-image-$arch; ./dev vm needs Debian's package sources" >&2
    exit 1
fi
(cd "$work/kernel" && apt-get -qq "${apt_options[@]}" download "$image")
dpkg-deb --extract "$work"/kernel/*.deb "$work/kernel"
mv "$work"/kernel/boot/vmlinuz-* "$folder/kernel"

unpack_packages "$system" "${packages[@]}"
release=${image#linux-image-}
mkdir -p "$system/lib/modules/$release"
for module in "${modules[@]}"; do
    find "$work/kernel" -name "$module.ko*" -exec cp {} "$system/lib/modules/$release" \;
done
rm -rf "${system:?}"/usr/{include,share}
find "$system" -name '*.a' -delete
cat >"$system/init" <<'INIT'
#!/bin/busybox sh
export PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin:/busybox
busybox mkdir /busybox
/bin/busybox --install -s /busybox
depmod
modprobe -qa virtio_pci 9pnet_virtio 9p
mount -t 9p -o trans=virtio,msize=512000 host /host
exec sh /host/init.sh
INIT
chmod +x "$system/init"
(cd "$system" && find . | cpio --quiet --create --format=newc --owner=0:0) >"$folder/initramfs"
rm -rf "$work"
echo "$recipe" >"$folder/recipe"
