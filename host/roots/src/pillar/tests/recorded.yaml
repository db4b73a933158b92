# Pillar trees, and what Salt 3008.4 compiles from them for the minion of these tests.
- name: order, and a name that is listed twice
  files:
    base/top.sls: "base: {'web*': [{order: 2}, a], '*': [b, c], web1: [b]}"
    base/a.sls: "{v: a, a: 1}"
    base/b.sls: "{v: b, w: b}"
    base/c.sls: "{v: c, w: c}"
  pillar: {"v": "a", "w": "c", "a": 1}
- name: globs of names, init.sls, and a file before a folder
  files:
    base/top.sls: "base: {'*': ['u.*', u/a]}"
    base/u/b/init.sls: "{last: b, b: {{ [sls, slspath, tpldir, tplfile, slsdotpath, saltenv] }} }"
    base/u/a.sls: "{first: file}"
    base/u/a/init.sls: "{first: folder}"
  pillar: {"first": "file", "last": "b", "b": ["u.b", "u/b", "u/b", "u/b/init.sls", "u.b", "base"]}
- name: ignore_missing
  files:
    base/top.sls: "base: {'*': [{ignore_missing: true}, gone, 'none.*', a]}"
    base/a.sls: "a: {{ [slspath, tpldir] }}"
  pillar: {"a": ["", "."]}
- name: a cycle of includes
  files:
    base/top.sls: "base: {'*': [a]}"
    base/a.sls: "{include: [b], v: a, a: 1}"
    base/b.sls: "{include: [c, b], v: b, b: 1}"
    base/c.sls: "{include: [a], v: c, c: 1}"
  pillar: {"v": "a", "a": 1, "c": 1, "b": 1}
- name: a second include does not repeat the file's own includes
  files:
    base/top.sls: "base: {'*': [a, b]}"
    base/a.sls: "{include: [common], deep: a, shallow: a}"
    base/b.sls: "{include: [common]}"
    base/common.sls: "{include: [deep], shallow: common}"
    base/deep.sls: "{deep: deep}"
  pillar: {"deep": "a", "shallow": "common"}
- name: relative includes, globs, and defaults that carry on
  files:
    base/top.sls: "base: {'*': [p]}"
    base/p/init.sls: "include: [.x: {defaults: {n: 1}, key: 'k:l'}, 'q.*', empty: {key: e}]"
    base/p/x.sls: "{include: [.y], x: {{ n }} }"
    base/p/y.sls: "y: {{ n }}"
    base/q/z.sls: "z: {{ n }}"
    base/empty.sls: ""
  pillar: {"k": {"l": {"y": 1, "x": 1}}, "z": 1}
- name: a top file that includes another, and one that speaks for another environment
  files:
    base/top.sls: "{include: [more], base: {'*': [a]}, dev: {'*': [a]}}"
    base/more.sls: "base: {'G@os:{{ grains.os }}': [b]}"
    base/a.sls: "{v: base, a: 1}"
    base/b.sls: "b: 1"
    dev/top.sls: "dev: {'*': [c]}"
    dev/a.sls: "replaced: 1"
    dev/c.sls: "v: dev"
  pillar: {"v": "dev", "a": 1, "b": 1}
- name: a later value of another kind, or null, replaces
  files:
    base/top.sls: "base: {'*': [a, b]}"
    base/a.sls: "{m: {k: 1}, n: {k: 1}, s: 1, e: {k: 1}}"
    base/b.sls: "{m: [1], n: ~, s: {k: 1}, e: {}, seen: {{ salt['pillar.get']('s', 'no pillar yet') }} }"
  pillar: {"m": [1], "n": null, "s": {"k": 1}, "e": {"k": 1}, "seen": "no pillar yet"}
