// No /proc, /sys or /dev/shm, and no file written unasked.
#include "support/log.h"
#include "support/runner.h"
#include "support/syscalls.h"
#include "support/work.h"

// libc itself reads /proc to find the main thread's stack, which a deep waiter needs to know.
CASE(no_file_can_be_opened_at_all, "", "cpus=0", "TREADLE_PIN=1") {
  const int opens[] = {SYS_openat,
#ifdef SYS_open
                       SYS_open
#endif
  };
  filter_system_calls(opens, COUNT_OF(opens), SECCOMP_RET_ERRNO | ENOENT, SECCOMP_RET_ALLOW);
  CHECK(fopen("/proc/self/maps", "r") == NULL);
  capture_log();
  cpu_set_t allowed;
  CHECK_OK(sched_getaffinity(0, sizeof allowed, &allowed));
  CHECK_EQ(treadle_get_num_threads(), CPU_COUNT(&allowed));
  check_all_kinds_of_work();
  CHECK_EQ(chain(&(int){50000}), 50000);
  CHECK_OK(treadle_shutdown());
  CHECK_EQ(logged.warnings, 0);
}

static int lowest_free_descriptor(void) {
  int descriptor = dup(STDOUT_FILENO);
  close(descriptor);
  return descriptor;
}

// In every test, the made-up machine also fails a case whose library opens a file for writing.
CASE(no_file_is_created_or_left_open, "cpus=0 TREADLE_VERBOSE=1") {
  capture_log();
  CHECK_OK(chdir(scratch_directory));
  set_env("TMPDIR", scratch_directory);
  set_env("HOME", scratch_directory);
  int descriptor = lowest_free_descriptor();
  check_all_kinds_of_work();
  // The monitor may be reading the limits.
  AWAIT(lowest_free_descriptor() == descriptor);
  // Only an empty directory can be removed.
  CHECK_OK(rmdir(scratch_directory));
  CHECK_OK(mkdir(scratch_directory, 0700));
}
