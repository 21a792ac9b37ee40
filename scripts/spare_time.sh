# shellcheck shell=bash
# Runs one job on whatever CPU time the tests leave, which is much, since they go one at a time.

start_in_spare_time() {
    spare_time_log=$(mktemp)
    set -m # a process group of its own, so that all of it can be ended
    (
        chrt --idle --pid 0 "$BASHPID" || renice -n 19 -p "$BASHPID" || true
        "$@"
    ) >"$spare_time_log" 2>&1 </dev/null &
    spare_time_job=$!
    set +m
    trap 'kill -- "-$spare_time_job" 2>/dev/null || true; cat "$spare_time_log"; rm -f "$spare_time_log"' EXIT
}

# Waits for the job, shows what it printed, and gives its status.
finish_spare_time() {
    local status=0
    wait "$spare_time_job" || status=$?
    cat "$spare_time_log"
    rm -f "$spare_time_log"
    trap - EXIT
    return "$status"
}
