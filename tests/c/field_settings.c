// Settings as people and their tools really write them. Each spelling gets a process of its own.
#include "support/log.h"
#include "support/process.h"
#include "support/work.h"

typedef struct {
  const char* variable;
  const char* value;
  // What treadle_get_parallel_info must say.
  const char* result;
  bool warns;
} spelling;

static void check_spelling(const void* ctx) {
  const spelling* setting = ctx;
  set_env("TREADLE_THREADING", NULL);
  set_env(setting->variable, setting->value);
  capture_log();
  CHECK_CONTAINS(parallel_info(), setting->result);
  check_all_kinds_of_work();
  CHECK_EQ(logged.warnings, setting->warns);
  if (setting->warns) {
    CHECK_CONTAINS(logged.text, setting->variable);
    CHECK_CONTAINS(logged.text, setting->value);
  }
}

static void check(const char* variable, const char* value, const char* result, bool warns) {
  trying("%s=[%s]", variable, value);
  in_child(check_spelling, &(spelling){variable, value, result, warns});
}

static const char* const count_variables[] = {"TREADLE_NUM_THREADS", "MKL_NUM_THREADS",
                                              "OMP_NUM_THREADS"};

CASE(untidy_counts_mean_the_same_as_clean_ones) {
  const char* values[] = {"3", " 3 ", "\t3", "+3", "3.0", "3,2", "3\r\n", "3, 2", "3,2,1", "03"};
  for (int i = 0; i < COUNT_OF(values); i++) {
    check(count_variables[i % 3], values[i], "intra-op threads: 3 (", false);
  }
  check("TREADLE_NUM_INTEROP_THREADS", " 3.0 ", "inter-op threads: 3 (", false);
}

CASE(an_empty_value_is_the_same_as_none) {
  const char* values[] = {"", " ", "\r"};
  for (int i = 0; i < COUNT_OF(values); i++) {
    check("OMP_NUM_THREADS", values[i], "intra-op threads: 4 (", false);
    check("TREADLE_THREADING", values[i], "(the default)", false);
  }
}

CASE(a_bad_count_gets_one_warning_and_the_default) {
  const char* values[] = {"0",   "-1", "2.5",      "three", "1,000",     "1025",
                          "3 2", "3x", "$(nproc)", "\"3\"", "3 # cores", "99999999999999999999999"};
  for (int i = 0; i < COUNT_OF(values); i++) {
    check(count_variables[i % 3], values[i], "intra-op threads: 4 (", true);
  }
  check("TREADLE_NUM_INTEROP_THREADS", "0", "inter-op threads: 4 (", true);
}

CASE(names_ignore_case_and_white_space) {
  check("TREADLE_THREADING", " serial\r\n", "backend: SERIAL", false);
  check("ATEN_THREADING", "Serial ", "backend: SERIAL", false);
  check("TREADLE_POOLS", "SEPARATE", "separate", false);
  check("OMP_WAIT_POLICY", " PASSIVE", "passive", false);
  check("TREADLE_WAIT_POLICY", "Active\n", "active", false);
}

CASE(other_bad_values_get_one_warning_and_the_default) {
  check("TREADLE_THREADING", "fibers", "(the default)", true);
  check("TREADLE_POOLS", "both", "shared", true);
  check("TREADLE_WAIT_POLICY", "eager", "auto", true);
  check("TREADLE_PIN", "2", "", true);
  check("TREADLE_VERBOSE", "very", "", true);
  check("OMP_STACKSIZE", "unlimited", "", true);
  check("TREADLE_STACK_SIZE", "1B", "", true);
}

CASE(bytes_that_are_not_text_get_a_warning) {
  set_env("OMP_NUM_THREADS", "2\xe9");
  capture_log();
  CHECK_EQ(treadle_get_num_threads(), 4);
  CHECK_EQ(logged.warnings, 1);
}

CASE(the_first_valid_variable_wins) {
  set_env("OMP_NUM_THREADS", "5");
  check("MKL_NUM_THREADS", "", "intra-op threads: 5 (OMP_NUM_THREADS)", false);
  check("MKL_NUM_THREADS", "6", "intra-op threads: 6 (MKL_NUM_THREADS)", false);
  set_env("MKL_NUM_THREADS", "6");
  check("TREADLE_NUM_THREADS", "7", "intra-op threads: 7 (TREADLE_NUM_THREADS)", false);
  check("TREADLE_NUM_THREADS", "2.5", "intra-op threads: 6 (MKL_NUM_THREADS)", true);
}

static void* use_first(void* arrived) {
  for (++*(atomic_int*)arrived; *(atomic_int*)arrived < 4;) {
    sched_yield();
  }
  CHECK_EQ(treadle_get_num_threads(), 4);
  return NULL;
}

static void expect_no_second_warning(const void* unused) {
  (void)unused;
  check_all_kinds_of_work();
  CHECK_EQ(treadle_get_num_threads(), 4);
  CHECK_EQ(logged.warnings, 1);
}

CASE(the_environment_is_read_once, "OMP_NUM_THREADS=many") {
  capture_log();
  atomic_int arrived = 0;
  pthread_t threads[4];
  for (int i = 0; i < COUNT_OF(threads); i++) {
    threads[i] = spawn(use_first, &arrived);
  }
  for (int i = 0; i < COUNT_OF(threads); i++) {
    join(threads[i]);
  }
  set_env("TREADLE_NUM_THREADS", "2");
  CHECK_OK(treadle_shutdown());
  treadle_init_num_threads();
  expect_no_second_warning(NULL);
  in_child(expect_no_second_warning, NULL);
}
