group-new:
  group.present: [name: new-group, gid: 58004, members: [ann, bob]]
group-gid:
  group.present: [name: old-group, gid: 58005]
group-members:
  group.present: [name: crew, addusers: [ann], delusers: [bob]]
group-absent:
  group.absent: [name: gone-group]
user-new:
  user.present: [name: cy, uid: 58015, gid: 58002, groups: [ann], optional_groups: [nope, bob], shell: /bin/bash, fullname: Cy D, password: $6$salt$hash, maxdays: 90]
user-system:
  user.present: [name: svc, uid: 58016, gid: crew, system: True, home: /var/lib/svc, createhome: False, shell: /bin/false]
user-update:
  user.present: [name: bob, shell: /bin/bash, groups: [ann], remove_groups: False, password: $6$salt$other, warndays: 3]
user-details:
  user.present: [name: keyed, roomnumber: 7]
user-uid:
  user.present: [name: ann, uid: 58099]
user-no-group:
  user.present: [name: never, groups: [nope]]
user-absent:
  user.absent: [name: gone, purge: True]

owned-new:
  file.managed: [name: '@/w/owned-new/file', contents: a, user: ann, group: crew, mode: 640, makedirs: True]
owned-update:
  file.managed: [name: '@/w/owned', user: ann, group: crew, replace: False]
owned-by-nobody:
  file.managed: [name: '@/w/never', contents: a, user: nope]
owned-folder:
  file.directory: [name: '@/w/owned-folder', user: ann, group: crew]
owned-tree:
  file.directory: [name: '@/w/tree', user: ann, group: crew, recurse: [user, group]]
owned-link:
  file.symlink: [name: '@/w/link', target: owned, user: ann, group: crew]
owned-tar:
  archive.extracted: [name: '@/w/tar', source: salt://app.tar, user: ann, group: crew]
zip:
  archive.extracted: [name: '@/w/zip', source: salt://app.zip]
runas:
  cmd.run: [name: 'id -un; pwd', runas: ann]

key-new:
  ssh_auth.present: [name: AAAAnew1, user: ann, enc: ed25519, comment: laptop, options: [no-pty, 'from="192.0.2.1"']]
key-line:
  ssh_auth.present: [name: ssh-rsa AAAAline me@here, user: ann]
key-update:
  ssh_auth.present: [name: AAAAold1, user: keyed, comment: after]
key-source:
  ssh_auth.present: [name: keys, user: bob, source: salt://keys.pub, config: '%h/.ssh/other']
key-absent:
  ssh_auth.absent: [name: AAAAold2, user: keyed]

cron-new:
  cron.present: [name: date > /dev/null, user: ann, minute: '*/5', hour: 3, comment: The date]
cron-update:
  cron.present: [name: new-backup, user: ann, identifier: backup, minute: 0, hour: 4]
cron-special:
  cron.present: [name: boot, user: bob, special: '@reboot']
cron-commented:
  cron.present: [name: later, user: ann, commented: True]
cron-absent:
  cron.absent: [name: gone, user: ann]
cron-env:
  cron.env_present: [name: MAILTO, user: ann, value: ops]
cron-env-absent:
  cron.env_absent: [name: OLD, user: ann]

host-new:
  host.present: [name: db, ip: [192.0.2.2, '2001:db8::2']]
host-clean:
  host.present: [name: moved, ip: 192.0.2.3, clean: True]
host-absent:
  host.absent: [name: gone, ip: 192.0.2.1]
host-only:
  host.only: [name: 192.0.2.9, hostnames: [b, c]]

sysctl:
  sysctl.present: [name: net.ipv4.ip_default_ttl, value: 77]
sysctl-config:
  sysctl.present: [name: net.ipv4.ip_local_port_range, value: 20000 30000, config: /etc/sysctl.d/ports.conf]
sysctl-unknown:
  sysctl.present: [name: net.ipv4.nope, value: 1]

service-running:
  service.running: [name: started]
service-enable:
  service.running: [name: enabled-too, enable: True]
service-only-enable:
  service.running: [name: only-enabled, enable: True]
service-broken:
  service.running: [name: broken]
service-missing:
  service.running: [name: nope]
service-dead:
  service.dead: [name: stopped, enable: False]
service-dead-missing:
  service.dead: [name: nope]
service-enabled:
  service.enabled: [name: at-boot]
service-disabled:
  service.disabled: [name: not-at-boot]
service-restart:
  service.running: [name: restarted, watch: [file: owned-new]]
service-reload:
  service.running: [name: reloaded, reload: True, watch: [file: owned-new]]
