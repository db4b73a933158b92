for folder in /etc/apt /var/cache/apt /var/lib/apt /var/lib/dpkg; do mount -t tmpfs none $folder; done
mkdir /etc/apt/apt.conf.d /etc/apt/preferences.d /etc/apt/sources.list.d /var/lib/dpkg/info /var/lib/dpkg/updates
touch /var/lib/dpkg/status
chmod 755 .
mkdir repo extra
build() {
    mkdir -p $2-$3/DEBIAN $2-$3/etc
    echo $3 > $2-$3/etc/$2.conf
    echo /etc/$2.conf > $2-$3/DEBIAN/conffiles
    printf '%s\n' "Package: $2" "Version: $3" "Architecture: all" "Depends: $4" "Maintainer: none" \
        "Description: none" > $2-$3/DEBIAN/control
    dpkg-deb -Znone --build $2-$3 $1/$2-$3.deb
}
for name in lib one two held removed purged; do build repo $name 1; done
for name in pinned newest; do build repo $name 1; build repo $name 2; done
build repo app 1 lib
build extra added 1
build files loose 1
dpkg --install repo/newest-1.deb repo/removed-1.deb repo/purged-1.deb
for folder in repo extra; do (cd $folder; dpkg-scanpackages --multiversion . > Packages); done
echo "deb [trusted=yes] file:$PWD/repo ./" > /etc/apt/sources.list
echo "# deb file:$PWD/gone stable main" > /etc/apt/sources.list.d/gone.list
apt-get update
