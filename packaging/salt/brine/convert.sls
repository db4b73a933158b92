# Turns a Salt minion into a Brine minion with the same id. Apply it twice: see docs/migration.md.
# It deletes nothing of Salt's.

{% set settings = pillar.get('brine', {}) %}
{% set program = settings.get('program', '/usr/local/bin/brine-minion') %}
{% set delay = settings.get('delay', 15) | int %}
{% set has_systemd = settings.get('systemd', salt['file.directory_exists']('/run/systemd/system')) %}

{% if 'brineversion' not in grains %}

{% set folder = salt['file.dirname'](opts['conf_file']) %}

brine-minion is installed:
  file.managed:
    - name: {{ program | json }}
    - source:
        - salt://brine/brine-minion.{{ grains['cpuarch'] }}
        - salt://brine/brine-minion
    - mode: '0755'
    - makedirs: True
    - show_changes: False

brine-minion can run here:
  cmd.run:
    - name: '"$PROGRAM" --version'
    - env: {{ {'PROGRAM': program} | json }}
    - require:
        - file: brine-minion is installed

# Brine's first connection shuts Salt's minion out, so that waits until this result has left.
{% if has_systemd %}
brine-minion has a unit:
  file.managed:
    - name: /etc/systemd/system/brine-minion.service
    - contents: |
        [Unit]
        Description=Brine minion
        After=network.target

        [Service]
        ExecStart={{ program | json }} -c {{ folder | json }}
        ExecReload=/bin/kill -HUP $MAINPID
        KillMode=process
        OOMPolicy=continue
        Restart=on-failure

        [Install]
        WantedBy=multi-user.target
    - require:
        - cmd: brine-minion can run here

brine-minion starts soon:
  cmd.run:
    - name: >-
        systemctl daemon-reload && systemctl enable brine-minion &&
        systemd-run --on-active={{ delay }} systemctl start brine-minion
    - require:
        - file: brine-minion has a unit
{% else %}
brine-minion starts soon:
  cmd.run:
    - name: (sleep {{ delay }} && exec "$PROGRAM" -c "$FOLDER" -d) </dev/null >/dev/null 2>&1 &
    - env: {{ {'PROGRAM': program, 'FOLDER': folder} | json }}
    - require:
        - cmd: brine-minion can run here
{% endif %}

{% elif has_systemd %}

salt-minion is stopped:
  service.dead:
    - name: salt-minion
    - enable: False

{% else %}

{% set pid_file = opts.get('pidfile', opts.get('root_dir', '') ~ '/var/run/salt-minion.pid') %}

salt-minion is stopped:
  cmd.run:
    - name: kill "$(cat "$PID_FILE")"
    - onlyif: grep -q salt-minion "/proc/$(cat "$PID_FILE")/cmdline"
    - env: {{ {'PID_FILE': pid_file} | json }}

{% endif %}
