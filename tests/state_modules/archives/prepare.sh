mkdir -p app-1/bin w/partial/app-1 w/cleaned/app-1
echo tool > app-1/bin/tool
chmod 755 app-1/bin/tool
echo notes > app-1/README
ln -s README app-1/link
tar --sort=name -czf files/app.tar.gz app-1
tar -cf files/loose.tar -C app-1 README bin
cp files/app.tar.gz files/nameless
sha256sum files/app.tar.gz | sed 's|files/||' > files/SHA256SUMS
echo edited > w/partial/app-1/README
touch w/cleaned/app-1/stray w/file
