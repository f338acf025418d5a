#!/usr/bin/env bash
# Usage: one_scheduler.sh ADAPTER
# The adapter gets its threads from the core: it holds no copy of it, and cannot start a thread.
source "$(dirname "$0")/library.sh"

imported=$(nm --dynamic --undefined-only --format=posix "$1" | cut -d ' ' -f 1)
grep -Eq '^treadle_(internal_)?(team_open|run_items)$' <<<"$imported" ||
  die "the adapter gives the core no work"
if grep -E '^(pthread_create|thrd_create|clone3?)(@|$)' <<<"$imported"; then
  die "the adapter can start threads of its own"
fi

defined=$(nm --defined-only --demangle "$1")
[[ $defined == *"${name#lib}::"* ]] || die "the adapter has no symbol table to look through"
if grep -E '\<treadle_core::' <<<"$defined"; then
  die "the adapter holds the core's code"
fi
