# Uses the installed units as an operator would.
minion_pid() { inside systemctl show --value -p MainPID brine-minion; }
is_replaced() { [[ $(minion_pid) != @(0|$1) ]]; }
is_pending() { inside salt-key -l unaccepted | grep web1; }

echo 'log_file: /var/log/brine/master' >/etc/brine/master.d/test.conf
printf '%s\n' 'id: web1' 'master: 127.0.0.1' 'module_prefetch: False' >/etc/brine/minion.d/test.conf
inside systemctl enable --now brine-master brine-minion
inside service salt-master status | grep 'Brine master'
eventually is_pending
inside salt-key -y -a web1
eventually answers web1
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
eventually answers web1
inside pgrep --pidfile /run/left sleep

# The service module, which otherwise meets only recorded answers.
inside salt web1 service.status salt-master | grep True
printf '[Service]\nExecStart=/bin/sleep 1000\nExecReload=/bin/true\n' >/etc/systemd/system/idle.service
inside salt web1 state.single service.running idle | grep 'changed=1'
inside systemctl restart salt-minion
inside systemctl is-active idle
eventually answers web1
inside salt web1 service.reload idle | grep True
before=$(inside systemctl show --value -p MainPID idle)
inside salt web1 service.restart idle | grep True
inside salt web1 service.show idle --out=json | grep '"MainPID"' | grep -vw "$before"
inside salt web1 state.single service.dead idle | grep 'changed=1'
inside salt web1 service.status idle | grep False

# Both units of the proxy.
mkdir -p /etc/brine/pillar
echo "base: {'sw*': [device]}" >/etc/brine/pillar/top.sls
echo 'proxy: {proxytype: dummy}' >/etc/brine/pillar/device.sls
printf '%s\n' 'auto_accept: True' 'pillar_roots: {base: [/etc/brine/pillar]}' >>/etc/brine/master
printf '%s\n' 'master: 127.0.0.1' 'module_prefetch: False' 'proxy: {ids: [sw1]}' >/etc/brine/proxy.d/test.conf
inside systemctl reload brine-master
inside systemctl start brine-proxy salt-proxy@sw2
eventually answers sw1
eventually answers sw2
sed -i 's/sw1/sw1, sw3/' /etc/brine/proxy.d/test.conf
inside systemctl reload brine-proxy
eventually answers sw3
inside systemctl stop brine-proxy brine-proxy@sw2
test -z "$(inside systemctl --failed --no-legend)"
