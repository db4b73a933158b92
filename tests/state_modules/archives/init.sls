tar:
  archive.extracted: [name: '@/w/tar', source: salt://app.tar.gz]
local:
  archive.extracted: [name: '@/w/local', source: '@/files/app.tar.gz', source_hash: salt://SHA256SUMS, source_hash_update: True]
format:
  archive.extracted: [name: '@/w/format', source: salt://nameless, archive_format: tar, trim_output: 2, recurse: [user]]
stripped:
  archive.extracted: [name: '@/w/stripped', source: salt://app.tar.gz, options: --strip-components=1, enforce_toplevel: False]
loose:
  archive.extracted: [name: '@/w/never', source: salt://loose.tar]
loose-allowed:
  archive.extracted: [name: '@/w/loose', source: salt://loose.tar, enforce_toplevel: False]
partial:
  archive.extracted: [name: '@/w/partial', source: salt://app.tar.gz]
cleaned:
  archive.extracted: [name: '@/w/cleaned', source: salt://app.tar.gz, clean: True]
if-missing:
  archive.extracted: [name: '@/w/never', source: salt://app.tar.gz, if_missing: '@/w/file']
onto-file:
  archive.extracted: [name: '@/w/file', source: salt://app.tar.gz]
missing:
  archive.extracted: [name: '@/w/never', source: salt://nope.tar]
