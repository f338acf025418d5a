# shellcheck shell=bash disable=SC2154 # common.sh sets `build`.
# Stages that run beside the script itself. Source it after common.sh.

declare -A stages=() # The process group of each that is running, by name.

timed() {
  local TIMEFORMAT='It took %0R s, with %0U s of user and %0S s of system time.'
  time "$@"
}

# start_stage NAME COMMAND...: its output is kept for finish_stages.
start_stage() {
  mkdir -p "$build/stages"
  say "Started $1, with its output in $build/stages/$1.log"
  set -m
  timed "${@:2}" </dev/null &>"$build/stages/$1.log" &
  set +m
  stages[$1]=$!
}

# Waits for them all, and prints their output. Fails with the first that did.
finish_stages() {
  local name status
  for name in "${!stages[@]}"; do
    status=0
    wait "${stages[$name]}" || status=$?
    unset "stages[$name]"
    say "$name"
    cat "$build/stages/$name.log"
    ((status == 0)) || die "$name failed"
  done
}

stop_stages() {
  local group
  for group in "${stages[@]}"; do kill -- "-$group" 2>/dev/null || true; done
}
trap stop_stages EXIT
