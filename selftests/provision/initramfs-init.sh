#!/bin/busybox sh
# shellcheck shell=dash
# SPDX-License-Identifier: GPL-2.0-only
#
# A guest's first process: mounts its two disks and hands over to guest-init.sh.

set -e
busybox mount -t devtmpfs dev /dev
while read -r module; do
	busybox insmod "/modules/$module"
done </modules/order
busybox mount -t ext4 -o noatime /dev/vda /root
busybox mkdir -p /root/usr/lib/modules
busybox mount -t ext4 -o ro /dev/vdb /root/usr/lib/modules
busybox cp /guest-init.sh /root/
busybox mount -o move /dev /root/dev
exec busybox switch_root /root /guest-init.sh
