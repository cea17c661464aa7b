#!/usr/bin/env bash
# Usage: cluster.sh sshd|slurm DIR SCRIPT
# Starts a real sshd, or a real one-node Slurm, runs SCRIPT with sh, and stops it. It needs root. The daemons listen on
# loopback in a network namespace of their own, and their keys, configuration and logs are in DIR, which it makes.
set -euo pipefail
if [ "$1" != inside ]; then
    exec unshare --net "$0" inside "$@"
fi
service=$2 dir=$3 script=$4
mkdir -p "$dir"
ip link set lo up
# getaddrinfo takes a machine with only 127.0.0.1 to have no IPv4 at all.
ip address add 127.0.0.2/8 dev lo
daemons=()
stop() {
    [ -z "${started_slurm:-}" ] || scancel --user root || true
    # The last to start is the first to stop.
    for ((index = ${#daemons[@]} - 1; index >= 0; index--)); do
        kill "${daemons[index]}" 2> /dev/null && wait "${daemons[index]}" || true
    done
}
trap stop EXIT

start() {
    "$@" >> "$dir/daemons.log" 2>&1 < /dev/null &
    daemons+=($!)
}

await() {
    for _ in $(seq 600); do
        "$@" > /dev/null 2>&1 && return
        sleep 0.1
    done
    cat "$dir/daemons.log" >&2
    echo "gave up waiting for: $*" >&2
    exit 99
}

# `one` and `two` are hosts with folders of their own. Nothing listens at `down`, and `locked` has no key.
start_sshd() {
    ssh-keygen -q -t ed25519 -N '' -f "$dir/host_key"
    ssh-keygen -q -t ed25519 -N '' -f "$dir/user_key"
    echo "test-host $(cat "$dir/host_key.pub")" > "$dir/known_hosts"
    mkdir -p /run/sshd "$dir"/{one,two}/{home,tmp}
    cat > "$dir/login" <<LOGIN
#!/bin/sh
export HOME='$dir'/\$TEST_HOST/home TMPDIR='$dir'/\$TEST_HOST/tmp LABRUN_LOCK=\$TEST_HOST
echo \$PPID > '$dir'/\$TEST_HOST/session
printf 'Welcome, with no newline'
cd && exec sh -c "\$SSH_ORIGINAL_COMMAND"
LOGIN
    chmod +x "$dir/login"
    cat > "$dir/sshd_config" <<CONFIG
ListenAddress 127.0.0.1:2222
HostKey "$dir/host_key"
AuthorizedKeysFile "$dir/user_key.pub"
PidFile none
StrictModes no
UsePAM no
PasswordAuthentication no
KbdInteractiveAuthentication no
AcceptEnv TEST_HOST
ForceCommand '$dir/login'
CONFIG
    cat > "$dir/ssh_config" <<CONFIG
Host one
    SetEnv TEST_HOST=one
Host two
    SetEnv TEST_HOST=two
    RequestTTY force
    RemoteCommand false
Host down
    Port 2223
Host locked
    PubkeyAuthentication no
Host *
    HostName 127.0.0.1
    Port 2222
    HostKeyAlias test-host
    UserKnownHostsFile "$dir/known_hosts"
    GlobalKnownHostsFile /dev/null
    IdentityFile "$dir/user_key"
    IdentitiesOnly yes
    IdentityAgent none
CONFIG
    export SSH_CONFIG=$dir/ssh_config
    start /usr/sbin/sshd -D -e -f "$dir/sshd_config"
    await ssh -F "$SSH_CONFIG" one true
}

node_is_idle() {
    [ "$(sinfo --noheader --nodes node1 --format %T)" = idle ]
}

# Only node1 has a slurmd. node2 is there to be down. Neither needs cgroups.
start_slurm() {
    mkdir -p "$dir"/{state,spool}
    (umask 077; head -c 128 /dev/urandom > "$dir/munge.key")
    cat > "$dir/slurm.conf" <<CONFIG
ClusterName=test
SlurmctldHost=$(hostname -s)(127.0.0.1)
SlurmUser=root
AuthType=auth/munge
AuthInfo=socket=$dir/munge.sock
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool
SlurmctldPidFile=$dir/slurmctld.pid
SlurmdPidFile=$dir/slurmd.pid
PlugStackConfig=$dir/plugstack.conf
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
NodeName=node1 NodeAddr=127.0.0.1 CPUs=2
NodeName=node2 NodeAddr=127.0.0.1 Port=6819 CPUs=2 State=DOWN Reason="bad disk"
PartitionName=other Nodes=node2 Default=YES
PartitionName=bench Nodes=node1,node2
CONFIG
    # slurmd always loads a cgroup plugin. This one does nothing until it is asked to; that for v2 makes a scope at once.
    printf 'CgroupPlugin=cgroup/v1\nCgroupAutomount=no\n' > "$dir/cgroup.conf"
    export SLURM_CONF=$dir/slurm.conf
    start /usr/sbin/munged --foreground --force --socket "$dir/munge.sock" --key-file "$dir/munge.key" \
        --pid-file "$dir/munge.pid" --seed-file "$dir/munge.seed"
    await munge --no-input --socket "$dir/munge.sock"
    start /usr/sbin/slurmctld -D
    start /usr/sbin/slurmd -D -N node1
    await node_is_idle
    started_slurm=1
}

"start_$service"
sh -ec "$script"
