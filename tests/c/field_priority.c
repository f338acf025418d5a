// Workers whose priority differs from their caller's, as any successor's would.
#include <sys/resource.h>

#include "support/process.h"
#include "support/work.h"

static atomic_int starts;

static void count_start(void* unused) {
  (void)unused;
  starts++;
}

static void lower_own_priority(void* unused) {
  count_start(unused);
  CHECK_OK(setpriority(PRIO_PROCESS, (id_t)gettid(), 19));
}

static int32_t do_nothing(void* unused) {
  (void)unused;
  return 0;
}

// The pool stays in use for several of the monitor's reviews.
static void expect_one_worker_to_last(void (*worker_start)(void*)) {
  treadle_hooks hooks = {sizeof hooks, .worker_start = worker_start};
  uint64_t id;
  CHECK_OK(treadle_add_hooks(&hooks, NULL, &id));
  for (int round = 0; round < 30; round++) {
    in_each_member(2, do_nothing, NULL);
    linger();
  }
  CHECK_EQ(starts, 1);
}

CASE(a_worker_that_its_start_hook_has_changed_stays) {
  expect_one_worker_to_last(lower_own_priority);
}

CASE(a_worker_that_inherits_no_policy_stays) {
  if (sched_setscheduler(0, SCHED_OTHER | SCHED_RESET_ON_FORK, &(struct sched_param){0}) != 0) {
    skip("needs SCHED_RESET_ON_FORK");
  }
  expect_one_worker_to_last(count_start);
}
