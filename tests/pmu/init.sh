#!/bin/sh
# The first process of the emulated machine.
/bin/busybox --install -s /bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t tracefs tracefs /sys/kernel/tracing
mount -t cgroup2 cgroup2 /sys/fs/cgroup
chmod 1777 /tmp
cd /tally && PATH=/bin:/tally NO_COLOR=1 sh /command
echo "exit status $?"
poweroff -f
