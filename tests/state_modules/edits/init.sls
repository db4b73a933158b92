replace:
  file.replace: [name: '@/w/replace', pattern: '^(name) = .*', repl: '\1 = b']
replace-count:
  file.replace: [name: '@/w/replace-count', pattern: '^SIZE = \d', repl: 'size = 9', count: 1, flags: [IGNORECASE, MULTILINE], backup: False]
replace-append:
  file.replace: [name: '@/w/replace-append', pattern: '^color.*', repl: color = red, append_if_not_found: True, backup: .orig]
replace-prepend:
  file.replace: [name: '@/w/replace-prepend', pattern: '^top.*', repl: top, prepend_if_not_found: True, not_found_content: top]
replace-hidden:
  file.replace: [name: '@/w/replace-hidden', pattern: Port 22, repl: Port 80, show_changes: False]
replace-none:
  file.replace: [name: '@/w/replace-none', pattern: nope, repl: x]
replace-missing:
  file.replace: [name: '@/w/never', pattern: a, repl: b]
replace-ignore-missing:
  file.replace: [name: '@/w/never', pattern: a, repl: b, ignore_if_missing: True]

line-ensure:
  file.line: [name: '@/w/line-ensure', content: new, mode: ensure, after: name]
line-replace:
  file.line: [name: '@/w/line-replace', content: name = b, mode: replace, match: ^name]
line-delete:
  file.line: [name: '@/w/line-delete', mode: delete, match: ^size]
line-insert:
  file.line: [name: '@/w/line-insert', content: new, mode: insert, before: name]
line-start:
  file.line: [name: '@/w/line-start', content: first, mode: insert, location: start]
line-create:
  file.line: [name: '@/w/line-create', content: only, mode: insert, location: end, create: True]
line-missing:
  file.line: [name: '@/w/never', content: a, mode: ensure, after: b]

append:
  file.append: [name: '@/w/append', text: [one, "two\nthree", 'size = 1']]
append-present:
  file.append: [name: '@/w/append-present', text: 'name  =  a']
append-unended:
  file.append: [name: '@/w/append-unended', text: more]
append-new:
  file.append: [name: '@/w/folder/new', text: first, makedirs: True]
append-source:
  file.append: [name: '@/w/append-source', source: salt://snippet.j2, template: jinja, context: {where: afar}]
append-hidden:
  file.append: [name: '@/w/append-hidden', text: secret, show_changes: False]

block:
  file.blockreplace: [name: '@/w/block', marker_start: '# BEGIN', marker_end: '# END', content: "new\nlines"]
block-empty:
  file.blockreplace: [name: '@/w/block-empty', marker_start: '# BEGIN', marker_end: '# END', backup: False]
block-source:
  file.blockreplace: [name: '@/w/block-source', marker_start: '# BEGIN', marker_end: '# END', source: salt://snippet.j2, defaults: {where: afar}]
block-append:
  file.blockreplace: [name: '@/w/block-append', content: "new\n", append_if_not_found: True]
block-prepend:
  file.blockreplace: [name: '@/w/block-prepend', content: new, prepend_if_not_found: True, show_changes: False]
block-absent:
  file.blockreplace: [name: '@/w/block-absent', content: new]

comment:
  file.comment: [name: '@/w/comment', regex: ^size]
comment-char:
  file.comment: [name: '@/w/comment-char', regex: '^name = a$', char: '; ', backup: False]
comment-absent:
  file.comment: [name: '@/w/comment-absent', regex: ^nope]
uncomment:
  file.uncomment: [name: '@/w/uncomment', regex: 'Port \d+']
uncomment-absent:
  file.uncomment: [name: '@/w/uncomment-absent', regex: nope]
