# shellcheck shell=sh
# The guest's first process. It runs the jobs that the host names on the console, one at a time.

mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t devtmpfs dev /dev
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t tracefs tracefs /sys/kernel/tracing
chmod 1777 /tmp
ifconfig lo up
[ -e /bin/sh ] || ln -s busybox /bin/sh
printf 'root:x:0:0::/tmp:/bin/sh\nuser:x:1000:1000::/tmp:/bin/sh\n' >/etc/passwd
printf 'root:x:0:\nuser:x:1000:\n' >/etc/group
mkdir -p /usr/local
cp -r /host/bin /usr/local/bin
chmod -R a+rX /usr/local
cd /tmp || exit
# What systemd gives a login.
prlimit --pid $$ --memlock=8388608 --nofile=1024:524288

if [ -e /host/interactive ]; then
    setsid cttyhack sh /host/interactive
    echo $? >/host/status
    poweroff -f
fi

stty -echo
echo "guest: ready"
while read -r number; do
    job=/host/jobs/$number
    group=/sys/fs/cgroup/job$number
    mkdir -m 777 "/tmp/$number"
    mkdir "$group"
    (
        cd "/tmp/$number" || exit
        echo 0 >"$group/cgroup.procs"
        sh "$job/script" </dev/null >stdout 2>stderr
        echo $? >status
    )
    # Nothing that a job left running disturbs the next.
    echo 1 >"$group/cgroup.kill"
    find "/tmp/$number" -maxdepth 1 -type f -exec cp {} "$job" \;
    rm -r "/tmp/$number"
    echo "guest: finished $number"
done
