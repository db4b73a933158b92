# Converts a real Salt minion that runs under systemd, as docs/migration.md tells.
mkdir -p /etc/brine/states/brine /etc/salt
cp /usr/share/brine/salt/brine/convert.sls /usr/bin/brine-minion /etc/brine/states/brine
inside dpkg --purge brine-salt-names brine-minion

printf '%s\n' 'classic_minions: True' 'gather_job_timeout: 60' 'file_roots: {base: [/etc/brine/states]}' >>/etc/brine/master
printf '%s\n' 'id: web2' 'master: 127.0.0.1' 'enable_fqdns_grains: False' 'module_prefetch: False' >/etc/salt/minion
printf '%s\n' '[Service]' "ExecStart=$BRINE_TEST_VENV/bin/salt-minion" '[Install]' 'WantedBy=multi-user.target' \
    >/etc/systemd/system/salt-minion.service
inside systemctl restart brine-master
inside systemctl enable --now salt-minion
eventually answers web2

apply() { inside brine -t 120 web2 state.apply brine.convert 'pillar={brine: {delay: 5}}'; }
is_native() { ! inside brine key -l classic | grep web2; }
apply
eventually is_native
eventually answers web2
apply | grep 'changed=1'
has_taken_over() { [[ $(inside systemctl is-active salt-minion brine-minion | xargs) == 'inactive active' ]]; }
eventually has_taken_over
test "$(inside systemctl is-enabled salt-minion brine-minion | xargs)" = 'disabled enabled'
