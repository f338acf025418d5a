// Seeded work of every kind, nested in itself, that checks that each item runs exactly once. The
// seed fixes what is submitted; the interleaving is the host's.
#pragma once

#include <omp.h>

#include "../c/support/graph.h"
#include "../c/support/random.h"

enum { MIX_DEPTH = 3, INNER_TEAM = 3, MAX_GRAPH_NODES = 12, VARIABLES = 4, BURST = 3000 };

static struct {
  // The largest team outside any other work.
  int top_team;
  // Threads may be refused for good. Then teams may fail, and OpenMP, which would abort, stays out.
  bool expects_refusal;
  treadle_lane* lane;

  atomic_llong loops;
  // Jobs of any kind that have ended. When it stands still, something hangs.
  atomic_llong progress;
  atomic_int detached_launched, detached_run;
} mix = {.top_team = 4};

typedef struct {
  uint64_t seed;
  int depth;
  atomic_llong sum;
  atomic_int arrived;
  atomic_bool held[TREADLE_MAX_THREADS];
} job;

static void do_random_work(uint64_t seed, int depth);

// At most two callbacks of a job go deeper, which bounds the work.
static void maybe_go_deeper(const job* parent, int64_t begin, int64_t end) {
  int64_t chosen = (int64_t)(parent->seed % 8);
  if (parent->depth > 0 && (begin == 0 || (begin <= chosen && chosen < end))) {
    do_random_work(scramble(parent->seed + (uint64_t)begin), parent->depth - 1);
  }
}

static int team_size(generator* random, const job* work) {
  bool is_large = work->depth == MIX_DEPTH && random_int(random, 0, 3) == 0;
  return random_int(random, 1, is_large ? mix.top_team : INNER_TEAM);
}

// --- Loops ---

static int32_t loop_body(void* ctx, int64_t begin, int64_t end) {
  job* loop = ctx;
  int32_t id = treadle_get_thread_num();
  int32_t threads = treadle_get_num_threads();
  CHECK_RANGE(id, 0, threads - 1);
  CHECK(!atomic_exchange(&loop->held[id], true));
  add_indices(&loop->sum, begin, end);
  // On a host with few cores, helpers only get a turn if the caller pauses.
  if (begin == 0 && loop->seed % 4 == 0) {
    usleep(50);
  }
  maybe_go_deeper(loop, begin, end);
  CHECK_EQ(treadle_get_thread_num(), id);
  CHECK_EQ(treadle_get_num_threads(), threads);
  loop->held[id] = false;
  return 0;
}

static loop_fn either_loop(generator* random) {
  return random_int(random, 0, 1) ? treadle_parallel_for : treadle_parallel_for_dynamic;
}

static void run_loop(generator* random, job* work) {
  int64_t items = 1 << random_int(random, 0, 14);
  CHECK_OK(either_loop(random)(0, items, random_int(random, 0, 9), loop_body, work));
  CHECK_EQ(work->sum, items * (items + 1) / 2);
  mix.loops++;
}

// Short loops back to back, where entering and turning away race hardest.
static void run_burst(generator* random, job* work) {
  int loops = work->depth == MIX_DEPTH ? BURST : BURST / 300;
  loop_fn loop = either_loop(random);
  for (int i = 0; i < loops; i++) {
    check_sum(loop, random_int(random, 2, 1500));
  }
  mix.loops += loops;
}

// --- Tasks ---

static int32_t task_body(void* ctx) {
  ((job*)ctx)->arrived++;
  maybe_go_deeper(ctx, 0, 1);
  return 7;
}

static void run_tasks(generator* random, job* work) {
  treadle_future* inter = start_with(task_body, work, TASK(.priority = random_int(random, -1, 1)));
  treadle_future* intra = start_intraop(task_body, work);
  bool is_cancelled = random_int(random, 0, 3) == 0 && treadle_future_cancel(inter);
  treadle_status early = treadle_future_wait_for(intra, random_int(random, 0, 20000));
  CHECK(early == 7 || early == TREADLE_ERROR_TIMEOUT);
  CHECK_EQ(finish(inter), is_cancelled ? TREADLE_ERROR_CANCELLED : 7);
  CHECK_EQ(finish(intra), 7);
  CHECK_EQ(work->arrived, is_cancelled ? 1 : 2);
}

static void run_detached_task(generator* random, job* work) {
  (void)work;
  mix.detached_launched++;
  CHECK_OK(treadle_launch_with(count_task, &mix.detached_run, TASK(.io = random_int(random, 0, 1)),
                               NULL));
  CHECK_OK(treadle_blocking_call(pause_briefly, NULL));
}

// --- Teams ---

static int32_t member_body(void* ctx, treadle_team* team, int32_t member, int32_t members) {
  job* work = ctx;
  count_at_barrier(&work->arrived, team, member, members);
  maybe_go_deeper(work, member, member + 1);
  CHECK_EQ(treadle_get_thread_num(), member);
  return treadle_team_barrier(team);
}

static void run_team_of(int members, job* work) {
  treadle_status status = treadle_team_run(members, member_body, work);
  bool is_refused = mix.expects_refusal && status == TREADLE_ERROR_NO_THREADS;
  CHECK(status == TREADLE_OK || is_refused);
  CHECK_EQ(work->arrived, is_refused ? 0 : members);
}

static void run_team(generator* random, job* work) { run_team_of(team_size(random, work), work); }

static void run_openmp(generator* random, job* work) {
  if (mix.expects_refusal) {
    return;
  }
  int wanted = team_size(random, work), items = random_int(random, 0, 200);
  int members = omp_in_parallel() ? 1 : wanted;
  bool has_constructs = random_int(random, 0, 1);
  int sum = 0, in_critical = 0;
#pragma omp parallel num_threads(wanted) reduction(+ : sum)
  {
    int member = omp_get_thread_num();
    CHECK_EQ(omp_get_num_threads(), members);
    CHECK(!atomic_exchange(&work->held[member], true));
    if (has_constructs) {
#pragma omp for schedule(dynamic, 3)
      for (int i = 1; i <= items; i++) {
        sum += i;
      }
#pragma omp critical
      in_critical++;
    }
    maybe_go_deeper(work, member, member + 1);
    CHECK_EQ(omp_get_thread_num(), member);
    // With no barrier after it, a task may find that the other members have left.
#pragma omp task
    work->arrived++;
  }
  CHECK_EQ(work->arrived, members);
  CHECK_EQ(sum, has_constructs ? items * (items + 1) / 2 : 0);
  CHECK_EQ(in_critical, has_constructs ? members : 0);
}

// --- Graphs ---

typedef struct {
  const job* work;
  uint64_t *read, *written;
  int number;
  bool goes_deeper;
  atomic_int calls;
  treadle_pending* pending;
} mixing_node;

static uint64_t mixed(const mixing_node* node, uint64_t read, uint64_t written) {
  return scramble(read + 3 * written + (uint64_t)node->number);
}

static int32_t node_body(void* ctx, void* run_ctx) {
  (void)run_ctx;
  mixing_node* node = ctx;
  node->calls++;
  if (node->goes_deeper) {
    maybe_go_deeper(node->work, node->number, node->number + 1);
  }
  *node->written = mixed(node, *node->read, *node->written);
  return 0;
}

static int32_t finish_node(void* ctx) {
  return treadle_pending_finish(((mixing_node*)ctx)->pending, node_body(ctx, NULL));
}

static void defer_node(void* ctx, void* run_ctx, treadle_pending* pending) {
  (void)run_ctx;
  ((mixing_node*)ctx)->pending = pending;
  CHECK_OK(treadle_launch_with(finish_node, ctx, TASK(.io = 1), NULL));
}

static void add_random_node(generator* random, treadle_graph* graph, mixing_node* node) {
  int kind = random_int(random, 0, 9);
  // Work that needs the lane or an I/O thread must not be started from one, inside a loop.
  node->goes_deeper = kind > 2;
  const treadle_node_options* options =
      NODE(READS((uintptr_t)node->read), WRITES((uintptr_t)node->written), .io = kind == 0,
           .lane = kind == 1 ? mix.lane : NULL);
  CHECK_OK(kind == 2 ? treadle_graph_add_deferred(graph, "later", defer_node, node, options, NULL)
                     : treadle_graph_add(graph, "node", node_body, node, options, NULL));
}

static void run_random_graph(generator* random, job* work) {
  uint64_t values[VARIABLES] = {0}, in_order[VARIABLES] = {0};
  mixing_node nodes[MAX_GRAPH_NODES];
  int count = random_int(random, 0, MAX_GRAPH_NODES);
  treadle_graph* graph = new_graph();
  for (int i = 0; i < count; i++) {
    int read = random_int(random, 0, VARIABLES - 1), written = random_int(random, 0, VARIABLES - 1);
    nodes[i] = (mixing_node){work, &values[read], &values[written], .number = i};
    in_order[written] = mixed(&nodes[i], in_order[read], in_order[written]);
    add_random_node(random, graph, &nodes[i]);
  }
  const treadle_run_options* options =
      RUN(.mode = random_int(random, 0, RUN_MODES - 1), .max_in_flight = random_int(random, 0, 3));
  bool is_cancelled = false;
  treadle_status status = TREADLE_OK;
  if (random_int(random, 0, 1)) {
    status = treadle_graph_run(graph, NULL, options);
  } else {
    treadle_future* run = launch(graph, options);
    (void)treadle_future_wait_for(run, random_int(random, 0, 50000));
    is_cancelled = random_int(random, 0, 2) == 0 && treadle_future_cancel(run);
    status = finish(run);
  }
  treadle_graph_free(graph);
  // After a shutdown, the lane needs a new thread.
  if (status != TREADLE_ERROR_NO_THREADS || machine.threads_refused == 0) {
    CHECK_EQ(status, is_cancelled ? TREADLE_ERROR_CANCELLED : TREADLE_OK);
  }
  for (int i = 0; i < count; i++) {
    CHECK_RANGE(nodes[i].calls, status == TREADLE_OK ? 1 : 0, 1);
  }
  CHECK(status != TREADLE_OK || !memcmp(values, in_order, sizeof values));
}

static void do_random_work(uint64_t seed, int depth) {
  static void (*const kinds[])(generator*, job*) = {
      run_loop,          run_loop, run_loop,   run_burst,  run_tasks,
      run_detached_task, run_team, run_openmp, run_openmp, run_random_graph};
  generator random = {seed};
  job work = {.seed = random_bits(&random), .depth = depth};
  kinds[random_int(&random, 0, COUNT_OF(kinds) - 1)](&random, &work);
  mix.progress++;
}

// For a forked child, where the parent's detached tasks never run.
static inline void forget_detached_tasks(void) { mix.detached_launched = mix.detached_run = 0; }

static inline void check_nothing_is_left(void) {
  CHECK_OK(treadle_shutdown());
  CHECK_EQ(mix.detached_run, mix.detached_launched);
  CHECK_EQ(treadle_get_unobserved_failures(), 0);
}
