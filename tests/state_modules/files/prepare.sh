mkdir -p files/tree/sub files/tree/deep files/tree/empty files/other
printf 'plain\n' > files/plain.txt
printf '\377\000binary' > files/binary
printf '#!/bin/sh\n' > files/tool.sh
chmod 750 files/tool.sh
printf '{{ greeting }} {{ who }} at {{ pillar.app.port }} on {{ grains.role }}\n' > files/hello.j2
printf '{%% from "other/map.jinja" import port %%}{{ port }} {{ source }} {{ name }} {{ mode }}\n' > files/other/uses.j2
printf '{%% set port = 81 %%}' > files/other/map.jinja
printf '{{ nope }}\n' > files/broken.j2
printf 'a {{ 1 + 1 }}\n' > files/tree/a.conf
printf 'b\n' > files/tree/sub/b.txt
printf 'c\n' > files/tree/deep/c.conf
sha256sum files/plain.txt | sed 's|files/||' > files/SHA256SUMS

cd w
for name in update hidden kept mode backed-up target rejected accepted was-text gone in-the-way \
    forced moved-aside original overwritten not-overwritten old-name not-a-folder; do
    printf 'old %s\n' $name > $name
done
printf 'plain\n' > same
ln -s target followed
ln -s target unfollowed
ln -s nowhere retargeted
ln -s nowhere dangling
mkdir -p folder gone-folder/sub modes/sub cleaned/stray synced source-folder
touch gone-folder/sub/x modes/sub/x cleaned/spared.log source-folder/x synced/stray
echo old > synced/a.conf
echo '{"a": 1, "deep": {"b": 2}}' > merged.json
echo 'a: 1' > changed.yaml
