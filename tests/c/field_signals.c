// Signals stay the application's business.
#include "support/process.h"
#include "support/work.h"

static sigset_t blocked_signals(void) {
  sigset_t blocked;
  CHECK_OK(pthread_sigmask(SIG_SETMASK, NULL, &blocked));
  return blocked;
}

static int32_t expect_mask(void* expected) {
  sigset_t blocked = blocked_signals();
  for (int signal = 1; signal < NSIG; signal++) {
    CHECK_EQ(sigismember(&blocked, signal), sigismember(expected, signal));
  }
  return 0;
}

static void* call_with_mask(void* signals) {
  CHECK_OK(pthread_sigmask(SIG_SETMASK, signals, NULL));
  sigset_t own = blocked_signals();
  with_a_helper(treadle_parallel_for, expect_mask, &own);
  in_each_member(4, expect_mask, &own);
  expect_mask(&own);
  return NULL;
}

CASE(helpers_have_their_callers_mask, BOTH_POOL_MODES) {
  sigset_t signals;
  sigemptyset(&signals);
  join(spawn(call_with_mask, &signals));
  sigaddset(&signals, SIGUSR1);
  join(spawn(call_with_mask, &signals));
  sigfillset(&signals);
  join(spawn(call_with_mask, &signals));
}

CASE(so_has_a_thread_that_is_woken_for_a_task, BOTH_POOL_MODES) {
  sigset_t own = blocked_signals();
  CHECK_OK(finish_on_worker(start(expect_mask, &own)));
}

// On a worker, its default action would end the process.
CASE(sleeping_workers_take_no_signal) {
  check_all_kinds_of_work();
  await_silence();
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  CHECK_OK(pthread_sigmask(SIG_BLOCK, &signals, NULL));
  CHECK_OK(kill(getpid(), SIGTERM));
  check_loops(NULL);
  check_team(4);
  CHECK_EQ(sigwaitinfo(&signals, NULL), SIGTERM);
}

CASE(no_handler_is_installed) {
  check_all_kinds_of_work();
  for (int signal = 1; signal < NSIG; signal++) {
    struct sigaction action = {0};
    // libc refuses to show the few that it keeps for itself.
    if (sigaction(signal, NULL, &action) == 0) {
      CHECK(action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN);
    }
  }
}

static atomic_int samples;

static void take_sample(int signal) {
  (void)signal;
  samples++;
}

static void* profile(void* stop) {
  while (!*(atomic_bool*)stop) {
    thread_list threads = other_threads();
    for (int i = 0; i < threads.count; i++) {
      tgkill(getpid(), threads.ids[i], SIGPROF);
    }
    usleep(200);
  }
  return NULL;
}

static int32_t outlast_some_samples(void* unused) {
  (void)unused;
  int enough = samples + 50;
  AWAIT(samples >= enough);
  return 7;
}

CASE(an_interrupted_wait_goes_on, "TREADLE_WAIT_POLICY=passive") {
  // Without SA_RESTART, so that every sleep in the library sees EINTR.
  CHECK_OK(sigaction(SIGPROF, &(struct sigaction){.sa_handler = take_sample}, NULL));
  atomic_bool stop = false;
  pthread_t profiler = spawn(profile, &stop);
  for (int round = 0; round < 10; round++) {
    check_all_kinds_of_work();
    treadle_future* future = start(outlast_some_samples, NULL);
    CHECK_EQ(treadle_future_wait_for(future, INT64_MAX), 7);
    treadle_future_free(future);
  }
  stop = true;
  join(profiler);
}
