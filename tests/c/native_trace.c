// Traces through the C API. tests/observe checks whole processes, and reads their JSON.
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/file.h>

// The made-up machine fails a case in which the library writes a file. Here it is asked to.
#define open64 open_for_reading
#include "support/machine.h"
#undef open64

#include "support/heap.h"
#include "support/log.h"
#include "support/process.h"
#include "support/work.h"

int open64(const char* path, int flags, ...) {
  return flags & O_CREAT ? openat(AT_FDCWD, path, flags, 0600) : open_for_reading(path, flags);
}

static bool is_privileged;

unsigned long getauxval(unsigned long type) {
  unsigned long (*real)(unsigned long) = dlsym(RTLD_NEXT, "getauxval");
  return type == AT_SECURE ? is_privileged : real(type);
}

static const char* trace_path(void) {
  static char path[PATH_MAX];
  (void)snprintf(path, sizeof path, "%s/trace.json", scratch_directory);
  return path;
}

// Each event has a line.
static long lines_with(const char* part, long* number_after) {
  FILE* file = fopen(trace_path(), "r");
  CHECK(file != NULL);
  long lines = 0;
  for (char line[1024]; fgets(line, sizeof line, file);) {
    const char* found = strstr(line, part);
    lines += found != NULL;
    if (found && number_after) {
      *number_after = strtol(found + strlen(part), NULL, 10);
    }
  }
  CHECK_OK(fclose(file));
  return lines;
}

static long spans(void) { return lines_with("\"ph\":\"X\"", NULL); }

// Each has four spans.
static void run_loops(int count) {
  atomic_int calls = 0;
  for (int i = 0; i < count; i++) {
    CHECK_OK(treadle_parallel_for(0, 4, 1, count_range, &calls));
  }
}

static void* run_a_loop(void* unused) {
  run_loops(1);
  return unused;
}

CASE(refusals_name_their_cause_and_change_nothing) {
  CHECK_EQ(treadle_trace_stop(), TREADLE_ERROR_INVALID_STATE);
  CHECK_EQ(treadle_trace_start(NULL), TREADLE_ERROR_INVALID_ARGUMENT);
  const char* unwritable[] = {"", scratch_directory, "/dev/null/trace.json"};
  for (int i = 0; i < COUNT_OF(unwritable); i++) {
    CHECK_EQ(treadle_trace_start(unwritable[i]), TREADLE_ERROR_INVALID_ARGUMENT);
    CHECK_CONTAINS(treadle_last_error(), unwritable[i]);
  }
  CHECK_OK(treadle_trace_start(trace_path()));
  CHECK_EQ(treadle_trace_start("/dev/null"), TREADLE_ERROR_INVALID_STATE);
  run_loops(1);
  CHECK_OK(treadle_trace_stop());
  CHECK_EQ(spans(), 4);
}

CASE(a_full_disk_is_reported_and_ends_the_trace) {
  CHECK_OK(treadle_trace_start("/dev/full"));
  CHECK_EQ(treadle_trace_stop(), TREADLE_ERROR_INVALID_ARGUMENT);
  CHECK_CONTAINS(treadle_last_error(), "No space");
  CHECK_EQ(treadle_trace_stop(), TREADLE_ERROR_INVALID_STATE);
}

CASE(each_trace_holds_its_own_work_alone, "", "cpus=20 TREADLE_NUM_THREADS=4") {
  for (int loops = 200; loops >= 0; loops -= 100) {
    run_loops(3);
    CHECK_OK(treadle_trace_start(trace_path()));
    run_loops(loops);
    CHECK_OK(treadle_trace_stop());
    CHECK_EQ(spans(), 4 * loops);
    CHECK_EQ(lines_with("\"name\":\"count_range (c_native_trace)\"", NULL), 4 * loops);
  }
}

CASE(a_lock_on_the_file_holds_nothing_up) {
  CHECK_OK(flock(open(trace_path(), O_RDONLY | O_CREAT, 0600), LOCK_SH));
  CHECK_OK(treadle_trace_start(trace_path()));
  run_loops(1);
  CHECK_OK(treadle_trace_stop());
  CHECK_EQ(spans(), 4);
}

CASE(traces_leave_no_memory_behind) {
  CHECK_OK(chdir(scratch_directory));
  long bytes = 0;
  for (int i = 0; i < 100; i++) {
    bytes = i == 2 ? heap.live_bytes : bytes;
    CHECK_OK(treadle_trace_start(i % 2 ? "odd.json" : "even.json"));
    CHECK_OK(treadle_trace_stop());
  }
  CHECK_EQ(heap.live_bytes, bytes);
}

CASE(a_relative_path_stays_where_it_was) {
  CHECK_OK(chdir(scratch_directory));
  CHECK_OK(treadle_trace_start("trace.json"));
  CHECK_OK(mkdir("elsewhere", 0700));
  CHECK_OK(chdir("elsewhere"));
  run_loops(1);
  CHECK_OK(treadle_trace_stop());
  CHECK_EQ(spans(), 4);
}

CASE(threads_that_have_ended_keep_their_spans) {
  CHECK_OK(treadle_trace_start(trace_path()));
  for (int i = 0; i < 100; i++) {
    join(spawn(run_a_loop, NULL));
  }
  CHECK_OK(treadle_shutdown());
  CHECK_OK(treadle_trace_stop());
  CHECK_EQ(spans(), 400);
  CHECK(lines_with("thread_name", NULL) >= 100);
}

CASE(memory_is_bounded_and_the_rest_is_counted, "TREADLE_THREADING=SERIAL") {
  enum { LOOPS = 150000 };
  capture_log();
  CHECK_OK(treadle_trace_start(trace_path()));
  run_loops(1);
  const long allocations = heap.allocations;
  run_loops(LOOPS - 1);
  // The compiler may have given the two calls stacks of different depths.
  CHECK_RANGE(heap.allocations - allocations, 0, 4);
  CHECK_OK(treadle_trace_stop());
  long dropped = 0;
  CHECK_EQ(lines_with("\"dropped_spans\":", &dropped), 1);
  CHECK(dropped > 0);
  CHECK_EQ(spans() + dropped, 4 * LOOPS);
  CHECK_EQ(logged.details, 1);
}

static void* work_until_told(void* is_over) {
  while (!*(atomic_bool*)is_over) {
    check_all_kinds_of_work();
  }
  return NULL;
}

static void trace_in_child(const void* unused) {
  (void)unused;
  run_loops(1);
  CHECK_OK(treadle_trace_stop());
}

CASE(traces_start_stop_and_fork_beside_running_work) {
  capture_log();
  atomic_bool is_over = false;
  const pthread_t other = spawn(work_until_told, &is_over);
  for (int round = 0; round < 30; round++) {
    CHECK_OK(treadle_trace_start(trace_path()));
    run_loops(10);
    in_child(trace_in_child, NULL);
    CHECK_OK(treadle_trace_stop());
    CHECK(spans() >= 40);
  }
  is_over = true;
  join(other);
}

static int32_t stop_trace(void* unused) {
  (void)unused;
  return treadle_trace_stop();
}

CASE(a_callback_may_stop_the_trace) {
  CHECK_OK(treadle_trace_start(trace_path()));
  run_loops(1);
  in_each_member(1, stop_trace, NULL);
  CHECK_EQ(spans(), 4);
}

CASE(stop_also_ends_the_trace_of_the_environment) {
  set_env("TREADLE_TRACE", trace_path());
  CHECK_EQ(treadle_trace_start("/dev/null"), TREADLE_ERROR_INVALID_STATE);
  run_loops(2);
  CHECK_OK(treadle_trace_stop());
  CHECK_EQ(spans(), 8);
}

CASE(a_privileged_program_ignores_the_variable_but_may_ask_for_itself) {
  is_privileged = true;
  set_env("TREADLE_TRACE", trace_path());
  run_loops(1);
  CHECK_EQ(treadle_trace_stop(), TREADLE_ERROR_INVALID_STATE);
  CHECK(access(trace_path(), F_OK) != 0);
  CHECK_OK(treadle_trace_start(trace_path()));
  CHECK_OK(treadle_trace_stop());
}

static void log_with_a_loop(void* ctx, int32_t level, const char* message) {
  keep_message(ctx, level, message);
  run_loops(1);
}

CASE(an_unwritable_path_warns_once, "TREADLE_TRACE=/dev/null/trace.json") {
  treadle_set_log_callback(log_with_a_loop, &logged);
  check_all_kinds_of_work();
  CHECK_EQ(logged.warnings, 1);
  CHECK_CONTAINS(logged.text, "\"/dev/null/trace.json\": Not a directory");
}

// On one core, a helper cannot accept its seat before the caller has finished its own.
CASE(seats_that_nobody_accepts_are_counted_as_taken_over) {
  check_a_helper_comes();
  squeeze_onto_one_cpu();
  treadle_stats stats = {.size = sizeof stats};
  CHECK_OK(treadle_get_stats(&stats));
  for (const uint64_t before = stats.taken_over; stats.taken_over == before;) {
    check_sum(treadle_parallel_for, 1000000);
    CHECK_OK(treadle_get_stats(&stats));
  }
}
