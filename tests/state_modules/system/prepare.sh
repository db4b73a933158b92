chmod 755 .
groupadd -g 58001 old-group
groupadd -g 58002 crew
groupadd -g 58003 gone-group
for user in 58011:ann 58012:bob 58013:gone 58014:keyed; do
    groupadd -g ${user%:*} ${user#*:}
    useradd -m -s /bin/sh -u ${user%:*} -g ${user%:*} ${user#*:}
done
gpasswd -M bob crew
mkdir /home/keyed/.ssh
printf 'ssh-rsa AAAAold1 before\nssh-rsa AAAAold2 gone\n' > /home/keyed/.ssh/authorized_keys
printf 'ssh-ed25519 AAAAone1 one\nno-pty ssh-rsa AAAAtwo2 two\n' > files/keys.pub
crontab -u ann - <<END
0 1 * * * by-hand
# Lines below here are managed by Salt, do not edit
OLD=1
# SALT_CRON_IDENTIFIER:backup
0 2 * * * old-backup
# SALT_CRON_IDENTIFIER:gone
0 3 * * * gone
END
printf '127.0.0.1\t\tlocalhost\n192.0.2.1\t\tmoved gone\n192.0.2.9\t\ta b\n' > hosts
cat hosts > /etc/hosts
mkdir -p /etc/sysctl.d w/tree/sub app
echo a | tee w/tree/sub/a app/a > w/owned
tar -cf files/app.tar app
zip -q files/app.zip app app/a

# The machine has no init, so this stands in for systemd: a unit is a file, and so is each fact.
mkdir -p /run/systemd/system /run/units
cat > /usr/bin/systemctl <<'END'
#!/bin/sh
for word; do case $word in -* | 0) ;; *) verb=${verb:-$word} unit=/run/units/${word%.service} ;; esac; done
case $verb in
    '') echo 'systemd 252 (252)' ;;
    show) case $* in *LoadState*) test -e $unit && echo loaded || echo not-found ;; *) echo no ;; esac ;;
    status) test -e $unit && echo 'Loaded: loaded' || { echo 'Loaded: not-found' >&2; exit 4; } ;;
    is-active) test -e $unit.active && echo active || { echo inactive; exit 3; } ;;
    is-enabled) test -e $unit.enabled && echo enabled || { echo disabled; exit 1; } ;;
    start | restart | reload) echo $verb >> $unit; test -e $unit.broken || touch $unit.active ;;
    stop) echo $verb >> $unit; rm $unit.active ;;
    enable) touch $unit.enabled ;;
    disable) rm $unit.enabled ;;
esac
END
chmod 755 /usr/bin/systemctl
cd /run/units
touch started enabled-too at-boot not-at-boot not-at-boot.enabled broken broken.broken stopped.enabled
for unit in stopped restarted reloaded only-enabled; do touch $unit $unit.active; done
