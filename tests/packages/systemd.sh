# Boots systemd inside the throwaway machine, and uses the installed units as an operator would.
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
minion_pid() { inside systemctl show --value -p MainPID brine-minion; }
is_replaced() { [[ $(minion_pid) != @(0|$1) ]]; }
is_pending() { inside salt-key -l unaccepted | grep web1; }
answers() { inside salt web1 test.ping; }

eventually inside systemctl is-system-running
echo 'log_file: /var/log/brine/master' >/etc/brine/master.d/test.conf
printf '%s\n' 'id: web1' 'master: 127.0.0.1' 'module_prefetch: False' >/etc/brine/minion.d/test.conf
inside systemctl enable --now brine-master brine-minion
inside service salt-master status | grep 'Brine master'
eventually is_pending
inside salt-key -y -a web1
eventually answers
inside brine doctor | grep 'Failures: 0. Warnings: 0.'

# The master can write where it must, and nowhere else.
inside salt-run backup /var/backups/brine
inside salt-run backup /usr/brine 2>&1 | grep 'Read-only file system'
echo 'nodegroups: {front: web1}' >>/etc/brine/master
inside systemctl reload salt-master
eventually inside salt -N front test.ping

# A job upgrades the minion that runs it, and still ends well; a program that it left stays.
inside salt web1 cmd.run "sleep 1000 & echo \$! >/run/left"
before=$(minion_pid)
cp dist/brine-minion_*.deb /var/tmp/minion.deb
inside salt web1 cmd.run 'dpkg --install /var/tmp/minion.deb && sleep 3 && echo through' | grep through
eventually is_replaced "$before"
eventually answers
inside pgrep --pidfile /run/left sleep

# The service module, which otherwise meets only recorded answers.
inside salt web1 service.status salt-master | grep True
printf '[Service]\nExecStart=/bin/sleep 1000\nExecReload=/bin/true\n' >/etc/systemd/system/idle.service
inside salt web1 state.single service.running idle | grep 'changed=1'
inside systemctl restart salt-minion
inside systemctl is-active idle
eventually answers
inside salt web1 service.reload idle | grep True
inside salt web1 state.single service.dead idle | grep 'changed=1'
inside salt web1 service.status idle | grep False
