#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only
#
# A guest's init: brings up the link, then serves one ssh connection on the virtio serial port.
# That port reaches only the process that started QEMU, so root needs no password.
# The kernel passes rig_name and rig_address on from its command line.

set -e
export PATH=/usr/sbin:/usr/bin
mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t tracefs tracefs /sys/kernel/tracing
mount -t debugfs debugfs /sys/kernel/debug
mount -t tmpfs run /run
mount -t tmpfs tmp /tmp
mkdir -p /dev/pts /dev/shm /run/sshd /run/rpcbind
mount -t devpts devpts /dev/pts
ln -s /proc/self/fd /dev/fd
ln -s fd/0 /dev/stdin
ln -s fd/1 /dev/stdout
ln -s fd/2 /dev/stderr

echo "${rig_name:?}" >/proc/sys/kernel/hostname
echo "127.0.0.1 localhost $rig_name" >/etc/hosts
ip link set lo up
ip address add "${rig_address:?}/24" dev eth0
ip link set eth0 up

# We booted on one CPU. QEMU before 8.1 can keep a stale translation of code that one CPU patches
# while another runs it ("Oops: int3"), and booting patches the scheduler.
for cpu in /sys/devices/system/cpu/cpu[1-9]*; do
	[ ! -e "$cpu" ] || echo 1 >"$cpu/online"
done

# Boot was quiet for speed; from here on the console gets everything.
echo 8 >/proc/sys/kernel/printk

# sshd must not poll the port itself: polling its output can take in a buffer of input, after
# which virtio_console ignores that buffer's interrupt and sshd sleeps on.
set -- /dev/vport*
exec 3<>"$1"
cat <&3 | /usr/sbin/sshd -i -e -f /dev/null -h /etc/ssh/ssh_host_ed25519_key -o LogLevel=ERROR \
	-o PermitRootLogin=yes -o PermitEmptyPasswords=yes -o MaxSessions=100 -o LoginGraceTime=0 \
	-o PrintLastLog=no -o PrintMotd=no 3>&- | cat >&3
