// Which copies are attached and when, and what the report says of the others.
#include <treadle/openblas.h>

#include "../c/support/log.h"
#include "../c/support/process.h"
#include "../c/support/runner.h"

enum { CALLERS = 8, ROUNDS = 50, THREADS = 4 };

static __typeof__(treadle_openblas_attach)* attach;
static __typeof__(treadle_openblas_report)* write_report;

static void* open_library(const char* path, int scope) {
  void* library = dlopen(path, RTLD_NOW | scope);
  if (!library) {
    FAIL("%s", dlerror());
  }
  return library;
}

static void load_adapter(int scope) {
  void* adapter = open_library(getenv("ADAPTER"), scope);
  *(void**)&attach = dlsym(adapter, "treadle_openblas_attach");
  *(void**)&write_report = dlsym(adapter, "treadle_openblas_report");
}

static const char* path_of(const char* name) {
  static char path[PATH_MAX];
  (void)snprintf(path, sizeof path, "%s/%s.so", getenv("COPIES"), name);
  return path;
}

static void* load_copy(const char* name) { return open_library(path_of(name), RTLD_LOCAL); }

static bool runs_on_treadle(void* copy, int jobs) {
  bool (*multiply)(int) = NULL;
  *(void**)&multiply = dlsym(copy, "multiply");
  return multiply(jobs);
}

static const char* report(void) {
  static char text[4 * PATH_MAX];
  size_t length = write_report(text, sizeof text);
  CHECK_EQ(length, strlen(text));
  return text;
}

CASE(loading_the_adapter_attaches_the_copies_that_are_there) {
  void* copies[] = {load_copy("plain"), load_copy("renamed")};
  CHECK(!runs_on_treadle(copies[0], THREADS));
  load_adapter(RTLD_LOCAL);
  CHECK(runs_on_treadle(copies[0], THREADS) && runs_on_treadle(copies[1], 1));
  CHECK_CONTAINS(report(), "/plain.so\nattached\tOpenBLAS 0.3.30\t/");
}

CASE(a_local_adapter_needs_a_call_for_later_copies) {
  load_adapter(RTLD_LOCAL);
  CHECK_OK(attach());
  CHECK_EQ(strlen(report()), 0);
  void* copy = load_copy("plain");
  CHECK_CONTAINS(report(), "left alone\tOpenBLAS 0.3.30 was loaded after the last");
  CHECK(!runs_on_treadle(copy, THREADS));
  CHECK_OK(attach());
  CHECK_OK(attach());
  CHECK(runs_on_treadle(copy, THREADS));
}

CASE(a_global_adapter_sees_copies_come_and_go) {
  load_adapter(RTLD_GLOBAL);
  for (int round = 0; round < 6; round++) {
    void* copy = load_copy(round % 3 ? "plain" : "renamed");
    CHECK(runs_on_treadle(copy, THREADS));
    CHECK_EQ(*(int*)dlsym(copy, "buffers_allocated"), THREADS - 1);
    CHECK_OK(dlclose(copy));
    CHECK_EQ(strlen(report()), 0);
  }
}

static void foreign_callback(void) {}

CASE(copies_that_cannot_be_checked_are_left_alone) {
  void* taken = load_copy("plain");
  void (**callback)(void) = dlsym(taken, "openblas_threads_callback_");
  *callback = foreign_callback;
  load_adapter(RTLD_GLOBAL);
  void* others[] = {load_copy("untested"), load_copy("old"), load_copy("nameless")};
  CHECK_OK(attach());

  CHECK(*callback == foreign_callback);
  for (int index = 0; index < COUNT_OF(others); index++) {
    CHECK(!runs_on_treadle(others[index], THREADS));
  }
  CHECK(!strstr(report(), "attached\t"));
  CHECK_CONTAINS(report(), "left alone\tOpenBLAS 0.3.30 has another callback already\t/");
  CHECK_CONTAINS(report(), "left alone\tOpenBLAS 0.3.99 is newer than any release that was");
  CHECK_CONTAINS(report(), "left alone\tOpenBLAS 0.3.21 is older than 0.3.28");
  CHECK_CONTAINS(report(), "left alone\tit has no openblas_get_config");
}

static const char* timeout_seen_by(const char* name) {
  const char* seen = *(const char**)dlsym(load_copy(name), "timeout_seen");
  return seen ? seen : "none";
}

CASE(only_attached_copies_get_a_short_timeout) {
  CHECK_OK(unsetenv("OPENBLAS_THREAD_TIMEOUT"));
  load_adapter(RTLD_GLOBAL);
  CHECK_OK(strcmp(timeout_seen_by("renamed"), "4"));
  CHECK_OK(strcmp(timeout_seen_by("old"), "none"));
  CHECK_OK(strcmp(timeout_seen_by("untested"), "none"));
  CHECK(!getenv("OPENBLAS_THREAD_TIMEOUT"));
  CHECK_OK(setenv("OPENBLAS_THREAD_TIMEOUT", "9", 1));
  CHECK_OK(strcmp(timeout_seen_by("plain"), "9"));
}

CASE(the_largest_team_leaves_the_copy_its_buffers) {
  enum { MAX_THREADS = 16 };
  load_adapter(RTLD_GLOBAL);
  void* copy = load_copy("plain");
  *(int*)dlsym(copy, "blas_num_threads") = MAX_THREADS;
  CHECK(runs_on_treadle(copy, MAX_THREADS));
  CHECK_EQ(*(int*)dlsym(copy, "buffers_allocated"), 4);
}

static void check_goes_back(const char* name, int jobs, const char* reason) {
  capture_log();
  load_adapter(RTLD_GLOBAL);
  void* copy = load_copy(name);
  CHECK_CONTAINS(report(), "attached\t");
  CHECK(!runs_on_treadle(copy, jobs));
  CHECK_CONTAINS(logged.text, reason);
  CHECK_OK(attach());
  CHECK(!runs_on_treadle(copy, 2));
  CHECK_CONTAINS(report(), "left alone\t");
  CHECK_CONTAINS(report(), reason);
}

CASE(a_copy_goes_back_if_its_jobs_look_strange) {
  check_goes_back("rearranged", THREADS, "unknown way");
}

CASE(a_copy_goes_back_if_threads_are_refused) {
  machine.threads_allowed = 1;
  check_goes_back("plain", THREADS, "no team of 4");
}

static void* multiply_often(void* copy) {
  for (int round = 0; round < ROUNDS; round++) {
    CHECK(runs_on_treadle(copy, 1 + round % THREADS));
  }
  return NULL;
}

static void multiply_in_child(const void* copy) { CHECK(runs_on_treadle((void*)copy, THREADS)); }

CASE(callers_share_the_buffers_and_a_child_gets_them_all, "cpus=1", "cpus=4") {
  load_adapter(RTLD_GLOBAL);
  void* copy = load_copy("plain");
  // Workers end with their last caller, so this thread is one too.
  CHECK(runs_on_treadle(copy, THREADS));
  pthread_t callers[CALLERS];
  for (int caller = 0; caller < CALLERS; caller++) {
    callers[caller] = spawn(multiply_often, copy);
  }
  for (int caller = 0; caller < CALLERS; caller++) {
    join(callers[caller]);
  }
  CHECK_EQ(*(int*)dlsym(copy, "buffers_allocated"), THREADS - 1);
  CHECK_EQ(machine.threads_started, THREADS - 1);
  in_child(multiply_in_child, copy);
}

CASE(the_report_is_cut_as_snprintf_would) {
  load_copy("plain");
  load_adapter(RTLD_LOCAL);
  size_t length = strlen(report());
  char text[] = "xxxxxxx";
  CHECK_EQ(write_report(NULL, 0), length);
  CHECK_EQ(write_report(NULL, 5), length);
  CHECK_EQ(write_report(text, 0), length);
  CHECK_EQ(text[0], 'x');
  CHECK_EQ(write_report(text, 5), length);
  CHECK_OK(memcmp(text, "atta\0xx", sizeof text));
}

CASE(a_path_stays_in_its_field) {
  char path[PATH_MAX];
  (void)snprintf(path, sizeof path, "%s/a\tb\n\xff.so", scratch_directory);
  // A file that is gone is reported by the name under which it was loaded.
  CHECK_OK(symlink(path_of("plain"), path));
  open_library(path, RTLD_LOCAL);
  CHECK_OK(unlink(path));
  load_adapter(RTLD_LOCAL);
  CHECK_CONTAINS(report(), "/a\\tb\\n\xff.so\n");
}
