// Turns a hang into a failure that shows the seed and what every thread was doing.
#pragma once

#include <execinfo.h>

#include "../c/support/process.h"
#include "mix.h"

// Workers block the signals that are meant for the program, but not this one.
#define REPORT_SIGNAL SIGTRAP

enum { HANG_SECONDS = 40, MAX_FRAMES = 24 };

static atomic_bool has_reported;

static void print_stack(int signal) {
  (void)signal;
  void* frames[MAX_FRAMES];
  // NOLINTBEGIN(bugprone-signal-handler): the first call, which allocates, is over.
  backtrace_symbols_fd(frames, backtrace(frames, MAX_FRAMES), STDOUT_FILENO);
  // NOLINTEND(bugprone-signal-handler)
  has_reported = true;
}

static void print_every_thread(void) {
  CHECK(signal(REPORT_SIGNAL, print_stack) != SIG_ERR);
  thread_list threads = other_threads();
  for (int i = 0; i < threads.count; i++) {
    dprintf(STDOUT_FILENO, "\nThread %d, %s", threads.ids[i],
            thread_status(threads.ids[i], "Name"));
    dprintf(STDOUT_FILENO, "State: %s", thread_status(threads.ids[i], "State"));
    has_reported = false;
    tgkill(getpid(), threads.ids[i], REPORT_SIGNAL);
    for (int waited = 0; waited < 10 * 1000 && !has_reported; waited++) {
      usleep(1000);
    }
  }
}

// It counts its own ticks, not the clock, so time in which the process was stopped is no hang.
static void* watch_progress(void* seconds) {
  long long seen = -1;
  for (int tenths = 0; tenths < 10 * *(const int*)seconds; tenths++) {
    usleep(100 * 1000);
    if (mix.progress != seen) {
      seen = mix.progress;
      tenths = 0;
    }
  }
  print_every_thread();
  FAIL("no job has ended for %d s", *(const int*)seconds);
}

static inline void fail_after_standing_still(const int* seconds) {
  void* frame = NULL;
  backtrace(&frame, 1);
  CHECK_OK(pthread_detach(spawn(watch_progress, (void*)seconds)));
}

static inline void fail_on_hang(void) {
  static const int seconds = HANG_SECONDS;
  fail_after_standing_still(&seconds);
}
