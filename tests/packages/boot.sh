# Boots systemd inside the throwaway machine, for the scripts that follow this one.
set -eux
for folder in /etc/systemd /lib/systemd; do
    findmnt --target $folder --output OPTIONS | grep upperdir=layers/
done

# Nothing of this machine's may start: not its services, nor what sets up kernel and devices.
mkdir units
mv /lib/systemd/system/{brine,salt}-* units
rm -rf /etc/systemd/system/* /lib/systemd/system/* /lib/systemd/system-generators /etc/init.d/*
mv units/* /lib/systemd/system
for target in sysinit basic multi-user shutdown network; do
    printf '[Unit]\nDefaultDependencies=no\n' >"/lib/systemd/system/$target.target"
done

# Its control groups are below one of this test's own.
mkdir groups
mount -t cgroup2 none groups
group=$PWD/groups/brine-test-$$
mkdir "$group"
stop() {
    echo 1 >"$group/cgroup.kill"
    wait
    while ! find "$group" -depth -type d -exec rmdir {} +; do sleep 0.1; done
    umount groups
}
trap stop EXIT
(
    echo $BASHPID >"$group/cgroup.procs"
    exec unshare --cgroup --ipc --uts --pid --fork --mount-proc sh -ec '
        mount -t sysfs -o ro none /sys
        mount -t cgroup2 none /sys/fs/cgroup
        mount --bind -o ro /proc/sys /proc/sys
        mount -t tmpfs none /run
        mount -t tmpfs none /tmp
        mount -t tmpfs -o mode=755 none /dev
        mknod -m 666 /dev/null c 1 3
        mknod -m 666 /dev/zero c 1 5
        mknod -m 666 /dev/full c 1 7
        mknod -m 666 /dev/random c 1 8
        mknod -m 666 /dev/urandom c 1 9
        mknod -m 666 /dev/tty c 5 0
        mknod -m 666 /dev/ptmx c 5 2
        mkdir /dev/pts /dev/shm
        exec env -i container=test /lib/systemd/systemd --unit=multi-user.target --log-target=null'
) >systemd.log 2>&1 &
launcher=$!

inside() { nsenter --all --target "$(pgrep --parent $launcher)" "$@"; }
eventually() {
    for _ in $(seq 240); do "$@" && return; sleep 0.5; done &>/dev/null
    "$@"
}
answers() { inside brine -t 60 "$1" test.ping; }

eventually inside systemctl is-system-running
