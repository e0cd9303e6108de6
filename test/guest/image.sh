#!/bin/sh
# Builds the guest into the directory $1: root/ (the tree, where the test NIC is
# compiled) and disk.img. Run as root. Any edit here rebuilds the guest, so
# configuration belongs in overlay/ instead.
set -eu
out=$1
root=$out/root
mirror=${DEBIAN_MIRROR:-} # without one, mmdebstrap's own, with the security suite

packages="systemd systemd-sysv udev dbus kmod busybox-static cpio procps psmisc util-linux
iproute2 ethtool nftables iputils-ping tcpdump tcpreplay lldpad lldpd pciutils
rdma-core ibverbs-utils ibverbs-providers rdmacm-utils perftest nvme-cli
jq curl rpm strace tmux less time sudo bash-completion debian-archive-keyring
python3 python3-apt openssh-server gcc-12 gcc make libc6-dev libelf1 libdw1 xz-utils patchelf"

# Kernels are unpacked rather than installed: the lab has its own initrd, and
# needs no drivers for real hardware.
# shellcheck disable=SC2016
unpack_kernels='
set -eu
export APT_CONFIG="$MMDEBSTRAP_APT_CONFIG"
needs() { apt-cache depends --important "$@" | grep -oE "Depends: linux-(image|headers|kbuild)-[^ ]+" | cut -d" " -f2; }
cd "$1/tmp"
headers=$(needs linux-headers-amd64 linux-headers-6.12-amd64 | grep headers)
apt-get download $( (needs linux-image-amd64 linux-image-6.12-amd64 $headers; echo "$headers") | grep -v unsigned | sort -u)
for deb in *.deb; do
	dpkg-deb --fsys-tarfile "$deb" | tar -C "$1" -x --keep-directory-symlink \
		--exclude=kernel/sound --exclude=kernel/drivers/gpu --exclude=kernel/drivers/media \
		--exclude=kernel/drivers/staging --exclude=kernel/drivers/iio --exclude=kernel/drivers/hid \
		--exclude=kernel/drivers/usb --exclude=kernel/drivers/input --exclude=kernel/drivers/scsi \
		--exclude=kernel/drivers/hwmon --exclude=kernel/drivers/comedi --exclude=kernel/drivers/platform \
		--exclude=kernel/drivers/net/wireless --exclude=kernel/drivers/net/ethernet \
		--exclude=kernel/drivers/infiniband/hw
	rm "$deb"
done'

# shellcheck disable=SC2086
mmdebstrap --verbose --variant=apt --architectures=amd64 --include="$(echo $packages)" \
	--keyring=/usr/share/keyrings/debian-archive-keyring.gpg \
	--dpkgopt=force-unsafe-io --customize-hook="$unpack_kernels" bookworm "$root" \
	${mirror:+"deb $mirror/debian bookworm main" "deb $mirror/debian-security bookworm-security main"}

# Decompressing a module at each load is slow under emulation.
find "$root/usr/lib/modules" -name '*.ko.xz' -print0 | xargs -0 -r -n 100 -P "$(nproc)" xz -d
for release in "$root"/usr/lib/modules/*; do
	chroot "$root" depmod "${release##*/}"
done

# Debian 13's iproute2, whose batch mode is a benchmark peer. It is linked to
# its own libraries in place, since a wrapper script would slow it.
peer=/opt/debian13
mmdebstrap --variant=extract --architectures=amd64 --include=iproute2 \
	--keyring="$root/usr/share/keyrings/debian-archive-keyring.gpg" \
	trixie "$root$peer" ${mirror:+"deb $mirror/debian trixie main"}
mkdir -p "$root/opt/iproute2"
for tool in ip dcb; do
	cp "$(find "$root$peer/usr/bin" "$root$peer/usr/sbin" -type f -name $tool)" "$root/opt/iproute2/"
	chroot "$root" patchelf --set-interpreter $peer/usr/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2 \
		--force-rpath --set-rpath $peer/usr/lib/x86_64-linux-gnu /opt/iproute2/$tool
	chroot "$root" /opt/iproute2/$tool -V
done

chroot "$root" useradd --create-home --uid 1000 --shell /bin/bash user
chroot "$root" systemctl disable lldpad.service lldpad.socket lldpd.service ssh.service nftables.service
rm -f "$root"/etc/systemd/system/timers.target.wants/* "$root/etc/resolv.conf" "$root/etc/hostname"
chroot "$root" systemd-machine-id-setup

mkfs.ext4 -q -d "$root" -E lazy_itable_init=0 "$out/disk.img" 4G
chmod a+r "$out/disk.img"
