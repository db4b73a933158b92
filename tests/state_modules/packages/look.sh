show() { printf '%s: ' "$1"; eval "$2" | tr '\n\t' '| '; echo; }
show packages 'dpkg-query --show --showformat "\${Package} \${Version} \${Status}\n"'
show sources 'grep -r . /etc/apt/sources.list* | LC_ALL=C sort'
