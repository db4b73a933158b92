installed:
  pkg.installed: [name: app]
installed-pkgs:
  pkg.installed: [name: several, pkgs: [one, two, app], refresh: False]
installed-version:
  pkg.installed: [name: pinned, version: '1', install_recommends: False]
installed-hold:
  pkg.installed: [name: held, hold: True]
installed-sources:
  pkg.installed: [name: files, sources: [loose: salt://loose-1.deb]]
installed-nothing:
  pkg.installed: [name: none, pkgs: []]
latest:
  pkg.latest: [name: newest, refresh: True]
removed:
  pkg.removed: [name: removed]
purged:
  pkg.purged: [name: several, pkgs: [purged]]
repo:
  pkgrepo.managed: [name: 'deb [trusted=yes] file:@/extra ./', file: /etc/apt/sources.list.d/extra.list, humanname: Extra]
repo-used:
  pkg.installed: [name: added]
repo-disabled:
  pkgrepo.managed: [name: 'deb file:@/off stable main', file: /etc/apt/sources.list.d/off.list, disabled: True, refresh: False]
repo-absent:
  pkgrepo.absent: [name: 'deb file:@/gone stable main']
