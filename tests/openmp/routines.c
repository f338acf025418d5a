// The control variables, as the environment and the omp_* routines set them.
#include <omp.h>
#include <stdint.h>

#include "../c/support/log.h"
#include "../c/support/runner.h"

CASE(defaults, "", "MKL_NUM_THREADS=2", "OMP_NUM_THREADS=") {
  CHECK_EQ(omp_get_max_threads(), DEFAULT_CPUS);
  CHECK_EQ(omp_get_num_procs(), DEFAULT_CPUS);
  CHECK_EQ(omp_get_max_active_levels(), 1);
  CHECK_EQ(omp_get_thread_limit(), INT_MAX);
  CHECK(!omp_get_dynamic() && !omp_get_cancellation() && !omp_in_parallel());
  CHECK_EQ(omp_get_team_size(0), 1);
  CHECK_EQ(omp_get_ancestor_thread_num(1), -1);
  CHECK(omp_get_wtick() > 0 && omp_get_wtime() > 0);
  CHECK_EQ(machine.threads_started, 0);
}

CASE(a_list_sets_each_level, "OMP_NUM_THREADS=3,2", "TREADLE_NUM_THREADS=3,2 OMP_NUM_THREADS=7") {
  atomic_int members = 0;
#pragma omp parallel
  {
    int outer = omp_get_thread_num();
#pragma omp parallel
    {
      CHECK_EQ(omp_get_active_level(), 2);
      CHECK_EQ(omp_get_team_size(1), 3);
      CHECK_EQ(omp_get_ancestor_thread_num(1), outer);
      CHECK_EQ(omp_get_max_threads(), 2);
      members++;
    }
  }
  CHECK_EQ(members, 6);
}

CASE(a_bad_value_gets_one_warning, "OMP_NUM_THREADS=bad", "TREADLE_NUM_THREADS=bad",
     "MKL_NUM_THREADS=2 OMP_NUM_THREADS=bad", "OMP_STACKSIZE=bad", "OMP_WAIT_POLICY=bad",
     "OMP_SCHEDULE=bad", "OMP_PLACES=bad", "TREADLE_OMP_TEAMS=bad") {
  capture_log();
#pragma omp parallel
  CHECK_EQ(omp_get_num_threads(), DEFAULT_CPUS);
  CHECK_EQ(logged.warnings, 1);
  CHECK_CONTAINS(logged.text, "=\"bad\"");
}

CASE(each_task_has_its_own_values, "OMP_SCHEDULE=Guided,5") {
  omp_sched_t kind;
  int chunk;
  omp_set_num_threads(3);
#pragma omp parallel
  {
    omp_set_num_threads(5 + omp_get_thread_num());
    omp_set_schedule(omp_sched_static, 2);
#pragma omp barrier
    CHECK_EQ(omp_get_max_threads(), 5 + omp_get_thread_num());
  }
  omp_get_schedule(&kind, &chunk);
  CHECK(omp_get_max_threads() == 3 && kind == omp_sched_guided && chunk == 5);
}

void omp_set_num_threads_(const int32_t* count);
void omp_set_num_threads_8_(const int64_t* count);
int32_t omp_get_max_threads_(void);
int32_t omp_capture_affinity_(char* buffer, const char* format, size_t size, size_t length);

CASE(fortran_spellings) {
  omp_set_num_threads_(&(int32_t){5});
  CHECK_EQ(omp_get_max_threads_(), 5);
  omp_set_num_threads_8_(&(int64_t){(1LL << 32) + 2});
  CHECK_EQ(omp_get_max_threads_(), 1024);
  char buffer[] = "xxxxxx";
  CHECK_EQ(omp_capture_affinity_(buffer, "%n/%N and more", 5, 5), 3);
  CHECK(!strcmp(buffer, "0/1  x"));
}

CASE(regions_go_on_after_a_pause) {
  for (int kind = omp_pause_soft; kind <= omp_pause_hard + 1; kind++) {
#pragma omp parallel num_threads(3)
    CHECK(omp_get_num_threads() == 3 && omp_pause_resource_all(omp_pause_hard) != 0);
    CHECK_EQ(omp_pause_resource_all((omp_pause_resource_t)kind) == 0, kind <= omp_pause_hard);
  }
}

void __kmpc_invoke_task_func(void);

CASE(what_is_unsupported_aborts_and_names_itself) {
  int ends[2];
  CHECK_OK(pipe(ends));
  pid_t child = fork_tied();
  if (child == 0) {
    prctl(PR_SET_DUMPABLE, 0);
    dup2(ends[1], STDERR_FILENO);
    __kmpc_invoke_task_func();
    _exit(0);
  }
  close(ends[1]);
  char text[256] = "";
  int status = 0;
  CHECK(read(ends[0], text, sizeof text - 1) > 0 && waitpid(child, &status, 0) == child);
  CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
  CHECK_CONTAINS(text, "__kmpc_invoke_task_func");
}
