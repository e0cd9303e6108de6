#!/bin/sh
# Builds the test NIC and the initrd for kernel series $2 (such as 6.12) from the
# guest tree $1, into the directory $3. Run as root.
set -eu
root=$1 out=$3
here=$(dirname "$0")
release=$(basename "$root/usr/lib/modules/$2".*)
work=$(mktemp -d "$root/tmp/initrd.XXXXXX")
trap 'rm -rf "$work"' EXIT

cp -r "$here/../module" "$work/module"
chroot "$root" make -s -j"$(nproc)" -C "/lib/modules/$release/build" M="${work#"$root"}/module" \
	CONFIG_DEBUG_INFO_BTF_MODULES= modules

tree=$work/tree
mkdir -p "$tree/bin" "$tree/modules"
cp "$root/bin/busybox" "$tree/bin/"
cp "$here/init" "$tree/"
cp -r "$here/overlay" "$tree/"
chroot "$root" modprobe -S "$release" --show-depends -a virtio_pci virtio_blk virtio_net virtio_console \
	crc32c_generic ext4 9pnet_virtio 9p configfs crc32_generic |
	awk '$1 == "insmod" && !seen[$2]++ { printf "%02d %s\n", n++, $2 }' |
	while read -r order module; do
		cp "$root$module" "$tree/modules/$order-${module##*/}"
	done
cp "$work/module/testnic.ko" "$tree/overlay/"
chroot "$root" sh -c "cd ${tree#"$root"} && strip -g overlay/testnic.ko && find . | cpio --quiet -o -H newc" >"$out/initrd"
cp "$root/boot/vmlinuz-$release" "$out/vmlinuz"
chmod a+r "$out"/*
