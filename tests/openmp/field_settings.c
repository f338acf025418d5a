// Where the thread count comes from: containers, bare systems, untidy settings and the setter.
#include "../c/support/log.h"
#include "../c/support/syscalls.h"
#include "support/regions.h"

static void expect_count(int count) {
  CHECK_EQ(omp_get_max_threads(), count);
#pragma omp parallel
  CHECK_EQ(omp_get_num_threads(), count);
}

CASE(a_cpu_quota_sets_the_default, "cpus=16") {
  pretend_file("/proc/self/mountinfo", "30 21 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n");
  pretend_file("/proc/self/cgroup", "0::/pods/job\n");
  pretend_file("/sys/fs/cgroup/pods/job/cpu.max", "max 100000\n");
  pretend_file("/sys/fs/cgroup/pods/cpu.max", "250000 100000\n");
  expect_count(3);
}

static void expect_two(const void* unused) {
  (void)unused;
  expect_count(2);
}

CASE(no_file_can_be_opened_at_all, "", "OMP_PLACES=cores") {
  const int opens[] = {SYS_openat,
#ifdef SYS_open
                       SYS_open
#endif
  };
  filter_system_calls(opens, COUNT_OF(opens), SECCOMP_RET_ERRNO | ENOENT, SECCOMP_RET_ALLOW);
  expect_count(DEFAULT_CPUS);
  check_constructs();
}

static void* expect_own_count(void* unused) {
  expect_count(DEFAULT_CPUS);
  omp_set_num_threads(3);
  expect_count(3);
  return unused;
}

CASE(the_setter_works_at_any_time_and_for_its_thread_alone) {
  for (int count = 6; count >= 2; count--) {
    omp_set_num_threads(count);
    join(spawn(expect_own_count, NULL));
    expect_count(count);
  }
  in_child(expect_two, NULL);
}

CASE(the_count_of_another_library_is_ignored, "MKL_NUM_THREADS=2") { expect_count(DEFAULT_CPUS); }

typedef struct {
  const char* variable;
  const char* value;
  int (*read)(void);
  int result;
  bool warns;
} spelling;

static int chunk_size(void) {
  omp_sched_t kind;
  int chunk = 0;
  omp_get_schedule(&kind, &chunk);
  return chunk;
}

static int32_t count_if_seen(void* seen_before) {
  static _Thread_local bool is_seen;
  *(atomic_int*)seen_before += is_seen;
  is_seen = true;
  return 0;
}

static void* open_a_team(void* seen_before) {
  in_each_omp_member(3, count_if_seen, seen_before);
  AWAIT(other_threads_sleep());
  return NULL;
}

// Only in flexible mode does a second caller get the first one's threads.
static int is_flexible(void) {
  atomic_int seen_before = 0;
  open_a_team(&seen_before);
  join(spawn(open_a_team, &seen_before));
  return seen_before > 0;
}

static void check_spelling(const void* ctx) {
  const spelling* setting = ctx;
  set_env(setting->variable, setting->value);
  capture_log();
  CHECK_EQ(setting->read(), setting->result);
  check_constructs();
  check_loops(NULL);
  CHECK_EQ(logged.warnings, setting->warns);
  if (setting->warns) {
    CHECK_CONTAINS(logged.text, setting->variable);
    CHECK_CONTAINS(logged.text, setting->value);
  }
}

static void check(const char* variable, const char* value, int (*read)(void), int result,
                  bool warns) {
  trying("%s=[%s]", variable, value);
  in_child(check_spelling, &(spelling){variable, value, read, result, warns});
}

CASE(untidy_values_mean_the_same_as_clean_ones) {
  const char* counts[] = {" 3 ", "+3", "3.0", "3,2", "3, 2", "3\r\n"};
  for (int i = 0; i < COUNT_OF(counts); i++) {
    check("OMP_NUM_THREADS", counts[i], omp_get_max_threads, 3, false);
  }
  check("OMP_DYNAMIC", " True\r", omp_get_dynamic, 1, false);
  check("OMP_MAX_ACTIVE_LEVELS", "2.0", omp_get_max_active_levels, 2, false);
  check("OMP_SCHEDULE", "Guided, 5\n", chunk_size, 5, false);
  check("TREADLE_OMP_TEAMS", " Flexible\r", is_flexible, 1, false);
}

CASE(an_empty_value_is_the_same_as_none) {
  const char* values[] = {"", " ", "\r"};
  for (int i = 0; i < COUNT_OF(values); i++) {
    check("OMP_NUM_THREADS", values[i], omp_get_max_threads, DEFAULT_CPUS, false);
    check("TREADLE_OMP_TEAMS", values[i], is_flexible, 0, false);
  }
}

CASE(a_bad_value_gets_one_warning_and_the_default) {
  const char* counts[] = {"0", "-1", "2.5", "three", "1,000", "$(nproc)", "'3'"};
  for (int i = 0; i < COUNT_OF(counts); i++) {
    check("OMP_NUM_THREADS", counts[i], omp_get_max_threads, DEFAULT_CPUS, true);
  }
  check("OMP_DYNAMIC", "maybe", omp_get_dynamic, 0, true);
  check("TREADLE_OMP_TEAMS", "loose", is_flexible, 0, true);
}
