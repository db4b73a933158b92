run:
  cmd.run: [name: 'echo out; echo err >&2']
fails:
  cmd.run: [name: 'echo oops; exit 3']
options:
  cmd.run: [name: 'echo $A $B; pwd; umask; cat', env: [A: x, B: 'y'], cwd: '@/w', umask: '027', stdin: fed]
env-mapping:
  cmd.run: [name: 'echo $A', env: {A: x}, shell: /bin/bash]
no-folder:
  cmd.run: [name: 'true', cwd: '@/nope']
success-retcodes:
  cmd.run: [name: 'exit 3', success_retcodes: [3]]
hidden:
  cmd.run: [name: 'echo secret', hide_output: True, output_loglevel: quiet]
creates:
  cmd.run: [name: 'touch @/w/made', creates: '@/w/made']
stateful-changed:
  cmd.run: [name: "echo work; echo changed=yes comment='it moved' extra=1", stateful: True]
stateful-same:
  cmd.run: [name: 'echo changed=no comment=fine', stateful: True]
stateful-json:
  cmd.run: [name: "echo '{\"changed\": true, \"a\": [1]}'", stateful: True]
stateful-garbled:
  cmd.run: [name: 'echo what', stateful: True]
stateful-test:
  cmd.run: [name: 'echo changed=no', stateful: [test_name: echo changed=yes comment=would]]
script:
  cmd.script: [name: salt://script.sh, args: "'two words' more"]
script-template:
  cmd.script: [name: named, source: salt://script.sh, template: jinja, context: {word: filled}]
script-missing:
  cmd.script: [name: salt://nope.sh]
watched:
  file.managed: [name: '@/w/watched', contents: a]
wait:
  cmd.wait: [name: 'echo woken', watch: [file: watched]]
wait-script:
  cmd.wait_script: [name: salt://script.sh, watch: [file: watched]]
run-watching:
  cmd.run: [name: 'echo once', watch: [file: watched]]
