// Elastic scopes, as the core and OpenMP see them. src/elastic/tests.rs checks how they follow a
// load.
#include <omp.h>

#include "../c/support/process.h"
#include "../c/support/work.h"

static int members_of_a_region(void) {
  atomic_int members = 0;
#pragma omp parallel
  members++;
  return members;
}

static void check_count(int count) {
  CHECK_EQ(treadle_get_num_threads(), count);
  CHECK_EQ(omp_get_max_threads(), count);
}

static int count_in_a_scope(void) {
  treadle_elastic_begin();
  const int count = treadle_get_num_threads();
  CHECK_OK(treadle_elastic_end());
  return count;
}

// Another caller, which stays in its scope.
typedef struct {
  pthread_t thread;
  atomic_bool is_inside, may_leave;
} rival;

static void* stay_in_a_scope(void* argument) {
  rival* self = argument;
  treadle_elastic_begin();
  self->is_inside = true;
  AWAIT(self->may_leave);
  CHECK_OK(treadle_elastic_end());
  return NULL;
}

static void arrive(rival* other) {
  other->thread = spawn(stay_in_a_scope, other);
  AWAIT(other->is_inside);
}

static void leave(rival* other) {
  other->may_leave = true;
  join(other->thread);
}

CASE(a_caller_gets_its_share_and_keeps_it_to_the_end, "cpus=8") {
  CHECK_EQ(count_in_a_scope(), 8);
  rival first = {0}, second = {0};
  arrive(&first);
  treadle_elastic_begin();
  check_count(4);
  CHECK_EQ(members_of_a_region(), 4);
  CHECK_EQ(chunks_of_a_loop(), 4);
  arrive(&second);
  CHECK_EQ(count_in_a_scope(), 4);
  leave(&first);
  leave(&second);
  check_count(4);
  CHECK_OK(treadle_elastic_end());
  check_count(8);
  AWAIT(count_in_a_scope() == 8);
}

CASE(the_programs_counts_are_ceilings, "cpus=8") {
  CHECK_OK(treadle_set_thread_limit(3, NULL));
  omp_set_num_threads(3);
  treadle_elastic_begin();
  check_count(3);
  CHECK_OK(treadle_elastic_end());
  check_count(3);
}

CASE(a_count_that_is_set_inside_stays, "cpus=2 OMP_NUM_THREADS=6") {
  treadle_elastic_begin();
  check_count(2);
  omp_set_num_threads(5);
  CHECK_OK(treadle_elastic_end());
  CHECK_EQ(omp_get_max_threads(), 5);
}

CASE(a_scope_in_a_region_changes_nothing, "cpus=2 OMP_NUM_THREADS=6") {
#pragma omp parallel
  CHECK_EQ(count_in_a_scope(), treadle_get_num_threads());
  check_count(6);
}

CASE(an_end_without_a_beginning_is_refused) {
  CHECK_EQ(treadle_elastic_end(), TREADLE_ERROR_INVALID_STATE);
  CHECK_CONTAINS(treadle_last_error(), "no elastic scope");
  CHECK_EQ(count_in_a_scope(), 4);
}

static void* end_in_a_scope(void* unused) {
  treadle_elastic_begin();
  return unused;
}

CASE(a_thread_that_ends_gives_its_share_back) {
  join(spawn(end_in_a_scope, NULL));
  CHECK_EQ(count_in_a_scope(), 4);
}

static void leave_the_parents_scope(const void* unused) {
  (void)unused;
  check_count(2);
  CHECK_OK(treadle_elastic_end());
  CHECK_EQ(count_in_a_scope(), 4);
}

CASE(a_forked_child_has_none_of_its_parents_callers) {
  rival other = {0};
  arrive(&other);
  treadle_elastic_begin();
  in_child(leave_the_parents_scope, NULL);
  leave(&other);
}

// As in MKL, 0 means that the library's count for the process holds.
static int32_t local_count;

static int32_t get_count(void) { return local_count ? local_count : 7; }

static int32_t replace_count(int32_t count) {
  const int32_t old = local_count;
  local_count = count;
  return old;
}

CASE(another_library_follows) {
  CHECK_EQ(treadle_elastic_follow(get_count, NULL), TREADLE_ERROR_INVALID_ARGUMENT);
  for (int i = 0; i < 20; i++) {
    CHECK_OK(treadle_elastic_follow(get_count, replace_count));
  }
  treadle_elastic_begin();
  CHECK_EQ(local_count, 4);
  CHECK_OK(treadle_elastic_end());
  CHECK_EQ(local_count, 0);
}

static int count_when_idle_for(double seconds) {
  char text[128];
  const long ticks = 1 + (long)(100 * seconds);
  (void)snprintf(text, sizeof text, "cpu0 0 0 0 %ld 0\ncpu1 0 0 0 %ld 0\n", ticks, ticks);
  pretend_file("/proc/stat", text);
  treadle_elastic_begin();
  const int count = treadle_get_num_threads();
  linger();
  CHECK_OK(treadle_elastic_end());
  return count;
}

CASE(other_processes_take_cores_and_give_them_back, "cpus=2") {
  CHECK_EQ(count_when_idle_for(0), 2);
  AWAIT(count_when_idle_for(0) == 1);
  const double began = seconds_now();
  AWAIT(count_when_idle_for(seconds_now() - began) == 2);
}

CASE(scopes_alone_notice_a_wider_mask, "cpus=3 OMP_NUM_THREADS=6") {
  CHECK_EQ(count_in_a_scope(), 3);
  pretend_cpus(5);
  AWAIT(count_in_a_scope() == 5);
}
