printf 'from {{ where }}\n' > files/snippet.j2
cd w
for name in replace replace-count replace-append replace-prepend replace-hidden replace-none \
    line-ensure line-replace line-delete line-insert line-start append append-present \
    append-source append-hidden block-append block-prepend block-absent comment comment-char \
    comment-absent uncomment uncomment-absent; do
    printf '# Port 22\nname = a\nsize = 1\nsize = 2\n' > $name
done
printf 'a\n# BEGIN\nold\n# END\nb\n' | tee block block-source > block-empty
printf 'no newline' > append-unended
