contents:
  file.managed: [name: '@/w/contents', contents: "one\ntwo"]
contents-list:
  file.managed: [name: '@/w/list', contents: [a, 1], mode: 600]
contents-no-newline:
  file.managed: [name: '@/w/no-newline', contents: a, contents_newline: False]
contents-number:
  file.managed: [name: '@/w/number', contents: 5]
contents-blank:
  file.managed: [name: '@/w/blank', contents: '']
contents-trailing-lines:
  file.managed: [name: '@/w/trailing', contents: "a\n\n\n"]
contents-crlf:
  file.managed: [name: '@/w/crlf', contents: "a\r\nb\r\n"]
contents-template:
  file.managed: [name: '@/w/inline-template', contents: "{{ '{{ a }}' }}", template: jinja, context: {a: 7}]
contents-pillar:
  file.managed: [name: '@/w/pillar', contents_pillar: 'app:motd']
contents-pillar-list:
  file.managed: [name: '@/w/pillar-list', contents_pillar: 'app:lines']
contents-pillar-missing:
  file.managed: [name: '@/w/never', contents_pillar: 'app:nope']
contents-grains:
  file.managed: [name: '@/w/grain', contents_grains: role]
contents-and-source:
  file.managed: [name: '@/w/never', contents: a, source: salt://plain.txt]
empty:
  file.managed: [name: '@/w/empty', replace: False]
empty-with-mode:
  file.managed: [name: '@/w/empty-640', mode: '0640']
update:
  file.managed: [name: '@/w/update', contents: new, mode: '0600']
update-hidden:
  file.managed: [name: '@/w/hidden', contents: new, show_changes: False]
update-backup:
  file.managed: [name: '@/w/backed-up', contents: new, backup: minion]
update-binary:
  file.managed: [name: '@/w/was-text', source: salt://binary]
replace-false:
  file.managed: [name: '@/w/kept', contents: new, replace: False]
mode-only:
  file.managed: [name: '@/w/mode', mode: 755]
create-false:
  file.managed: [name: '@/w/never', contents: a, create: False]
new-file-diff:
  file.managed: [name: '@/w/new-diff', contents: a, new_file_diff: True]
source:
  file.managed: [name: '@/w/plain', source: salt://plain.txt]
source-same:
  file.managed: [name: '@/w/same', source: salt://plain.txt]
source-list:
  file.managed: [name: '@/w/from-list', source: [salt://nope, salt://plain.txt]]
source-list-missing:
  file.managed: [name: '@/w/never', source: [salt://nope, salt://nor]]
source-missing:
  file.managed: [name: '@/w/never', source: salt://nope]
source-local:
  file.managed: [name: '@/w/from-local', source: '@/files/plain.txt']
source-hash:
  file.managed: [name: '@/w/hashed', source: 'file://@/files/plain.txt', source_hash: salt://SHA256SUMS]
source-keep-mode:
  file.managed: [name: '@/w/tool.sh', source: salt://tool.sh, mode: keep]
template:
  file.managed: [name: '@/w/hello', source: salt://hello.j2, template: jinja, defaults: {greeting: Hi, who: all}, context: {who: you}]
template-variables:
  file.managed: [name: '@/w/uses', source: salt://other/uses.j2, template: jinja, mode: 640]
makedirs:
  file.managed: [name: '@/w/a/b/c', contents: c, makedirs: True, mode: 640]
makedirs-dir-mode:
  file.managed: [name: '@/w/d/e', source: salt://plain.txt, makedirs: True, dir_mode: 700]
no-parent:
  file.managed: [name: '@/w/no/parent', contents: a]
onto-folder:
  file.managed: [name: '@/w/folder', contents: a]
relative:
  file.managed: [name: 'relative', contents: a]
link-followed:
  file.managed: [name: '@/w/followed', contents: through]
link-unfollowed:
  file.managed: [name: '@/w/unfollowed', contents: instead, follow_symlinks: False]
check-rejects:
  file.managed: [name: '@/w/rejected', contents: bad, check_cmd: grep -q good]
check-accepts:
  file.managed: [name: '@/w/accepted', contents: good, check_cmd: grep -q good]

directory:
  file.directory: [name: '@/w/new-folder', mode: 750]
directory-makedirs:
  file.directory: [name: '@/w/x/y/z', makedirs: True, dir_mode: 700]
directory-no-parent:
  file.directory: [name: '@/w/no/parent']
directory-mode:
  file.directory: [name: '@/w/folder', mode: 711]
directory-recurse:
  file.directory: [name: '@/w/modes', dir_mode: 750, file_mode: 640, recurse: [mode]]
directory-spares:
  file.managed: [name: '@/w/cleaned/managed', contents: a]
directory-clean:
  file.directory: [name: '@/w/cleaned', clean: True, exclude_pat: '*.log', require: [file: directory-spares]]
directory-onto-file:
  file.directory: [name: '@/w/not-a-folder']
directory-forced:
  file.directory: [name: '@/w/forced', force: True]

recurse:
  file.recurse: [name: '@/w/tree', source: salt://tree]
recurse-options:
  file.recurse: [name: '@/w/tree-options', source: salt://tree, template: jinja, file_mode: 600, dir_mode: 700, include_empty: True, keep_symlinks: False]
recurse-patterns:
  file.recurse: [name: '@/w/tree-patterns', source: salt://tree, include_pat: '*.conf', exclude_pat: 'E@deep']
recurse-clean:
  file.recurse: [name: '@/w/synced', source: [salt://nope, salt://tree], clean: True, maxdepth: 0]
recurse-missing:
  file.recurse: [name: '@/w/never', source: salt://nope]

absent:
  file.absent: [name: '@/w/gone']
absent-folder:
  file.absent: [name: '@/w/gone-folder', force: True]
absent-link:
  file.absent: [name: '@/w/dangling']
symlink:
  file.symlink: [name: '@/w/link', target: plain]
symlink-makedirs:
  file.symlink: [name: '@/w/links/link', target: ../plain, makedirs: True]
symlink-retarget:
  file.symlink: [name: '@/w/retargeted', target: plain]
symlink-onto-file:
  file.symlink: [name: '@/w/not-a-folder', target: plain]
symlink-forced:
  file.symlink: [name: '@/w/in-the-way', target: plain, force: True]
symlink-backup:
  file.symlink: [name: '@/w/moved-aside', target: plain, backupname: '@/w/aside']
copy:
  file.copy: [name: '@/w/copies/copy', source: '@/w/original', makedirs: True, mode: 600]
copy-folder:
  file.copy: [name: '@/w/copied-folder', source: '@/w/source-folder']
copy-exists:
  file.copy: [name: '@/w/not-overwritten', source: '@/w/original']
copy-forced:
  file.copy: [name: '@/w/overwritten', source: '@/w/original', force: True]
copy-missing:
  file.copy: [name: '@/w/never', source: '@/w/nope']
rename:
  file.rename: [name: '@/w/renamed/new-name', source: '@/w/old-name', makedirs: True]
touch:
  file.touch: [name: '@/w/touched/file', makedirs: True]
touch-times:
  file.touch: [name: '@/w/original', mtime: 1000000000, atime: 1000000000]
exists:
  file.exists: [name: '@/w/same']
missing:
  file.missing: [name: '@/w/same']

serialize-yaml:
  file.serialize: [name: '@/w/data.yaml', dataset: {b: [1, 'yes', {c: null}], a: "two\nlines", é: 1.5}]
serialize-json:
  file.serialize: [name: '@/w/data.json', dataset: {b: [1, {}, []], a: é}, serializer: json, mode: 600]
serialize-pillar:
  file.serialize: [name: '@/w/pillar.json', dataset_pillar: 'app:lines', formatter: json, serializer_opts: [indent: 4]]
serialize-update:
  file.serialize: [name: '@/w/changed.yaml', dataset: {a: 2}]
serialize-merge:
  file.serialize: [name: '@/w/merged.json', dataset: {deep: {c: 3}}, serializer: json, merge_if_exists: True]
