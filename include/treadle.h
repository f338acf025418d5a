/*
 * Treadle: one CPU thread pool for a whole process.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 *
 * Conventions
 * - Every function may be called from any thread, and from inside any callback, unless it says
 *   otherwise. None is async-signal-safe.
 * - A function that can fail returns a treadle_status. When Treadle refuses a call, it has changed
 *   nothing, and treadle_last_error() names the cause.
 * - Callbacks take their context first, and return 0 or a code of their own outside -1000 to -1999.
 *   They must return: an exception that escapes one aborts the process (treadle.hpp catches and
 *   rethrows them), and longjmp out of one is undefined.
 * - Outputs come last and are written only on success.
 * - Zero an option struct and set its `size` to its sizeof: a zero field means the default. A null
 *   pointer to options means all defaults.
 * - Loops, tasks, teams and graphs run in the floating-point mode (rounding, flush-to-zero) of the
 *   thread that submitted them.
 * - A forked child gets a fresh pool. One forked inside a callback may only exec or _exit.
 *
 * Terms
 * - T is the calling thread's intra-op count, treadle_get_num_threads().
 * - "In a region": inside a chunk of a loop that was split, a team member or an intra-op task.
 */

#ifndef TREADLE_H
#define TREADLE_H

/* Generated from src/capi by cbindgen: edit the Rust source, not this file. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/** The version of this header; `treadle_version` gives the library's. */
#define TREADLE_VERSION "0.2.0"
#define TREADLE_VERSION_MAJOR 0
#define TREADLE_VERSION_MINOR 2
#define TREADLE_VERSION_PATCH 0

/**
 * The most dimensions that a tiled loop may have.
 */
#define TREADLE_MAX_DIMENSIONS 8

/**
 * The most I/O tasks and nodes that run at once, not counting those that wait for other work.
 * More are queued. An I/O thread ends after a second without work.
 */
#define TREADLE_MAX_IO_THREADS 64

/**
 * The most nodes in a graph. Its reads, writes and explicit edges may number 2^30 in all.
 */
#define TREADLE_MAX_NODES 16777216

/**
 * Runs nodes side by side where their times show that it pays.
 */
#define TREADLE_RUN_AUTOMATIC 0

/**
 * Runs one node at a time, in program order. Their loops still go parallel.
 */
#define TREADLE_RUN_SEQUENTIAL 1

/**
 * Offers every ready node to the cores that are free, however small it is.
 */
#define TREADLE_RUN_PARALLEL 2

/**
 * The highest thread count, limit and team size.
 */
#define TREADLE_MAX_THREADS 1024

/**
 * The most sets of hooks that may be registered at once.
 */
#define TREADLE_MAX_HOOK_SETS 16

/**
 * Something went wrong and Treadle carried on.
 */
#define TREADLE_LOG_WARNING 1

/**
 * Detail asked for with TREADLE_VERBOSE.
 */
#define TREADLE_LOG_INFO 2

/**
 * A handle on a task's end. Any number of threads may use one at once, until it is freed.
 */
typedef struct treadle_future treadle_future;

/**
 * Nodes, in *program order*: the order in which they were added. A node runs after each earlier one
 * that writes a variable that it reads or writes, or reads one that it writes. So a run's result
 * is that of running the nodes in program order.
 *
 * A call that adds to a graph must not overlap any other call on it. Once it is built, it takes no
 * more nodes or edges, and any number of threads may run it at once. It stays valid in a forked
 * child.
 */
typedef struct treadle_graph treadle_graph;

/**
 * A queue with one thread of its own, which runs its tasks and nodes one at a time: the highest
 * priority first, and then tasks and runs in the order of their start. Their loops go parallel on
 * the workers, and must not wait for the lane.
 *
 * While that thread is in treadle_future_wait, or waits in treadle_graph_run, it goes on serving
 * the lane, so hold no lock there that the lane's other work needs. Each time such waits have
 * nested through an eighth of a stack, another thread runs the start hook and stands in for it.
 */
typedef struct treadle_lane treadle_lane;

/**
 * A deferred node that has started in one run.
 */
typedef struct treadle_pending treadle_pending;

/**
 * One member's handle on its team. Only that member may use it, until it returns.
 */
typedef struct treadle_team treadle_team;

/**
 * 0: done. -1000 to -1999: one of Treadle's errors. Anything else: a callback's own code.
 */
typedef int32_t treadle_status;

/**
 * A loop's body, for the indices from `begin` up to but excluding `end`.
 */
typedef int32_t (*treadle_range_fn)(void *ctx, int64_t begin, int64_t end);

/**
 * Options for one loop or reduction.
 */
typedef struct treadle_loop_options {
  /**
   * sizeof(treadle_loop_options)
   */
  size_t size;
  /**
   * If not 0, T is at most this for the call and its callbacks.
   */
  int32_t max_threads;
  /**
   * Must be 0.
   */
  int32_t reserved;
} treadle_loop_options;

/**
 * A tiled loop's body. In dimension d, the tile runs from `begin[d]` up to but excluding `end[d]`.
 */
typedef int32_t (*treadle_tile_fn)(void *ctx, const int64_t *begin, const int64_t *end);

/**
 * Adds the indices from `begin` up to but excluding `end` to `value`, which starts as a copy of the
 * identity.
 */
typedef int32_t (*treadle_reduce_fn)(void *ctx, int64_t begin, int64_t end, void *value);

/**
 * Sets `left` to the combination of `left` and `right`, which covers the indices after `left`'s.
 */
typedef int32_t (*treadle_combine_fn)(void *ctx, void *left, const void *right);

/**
 * What a reduction computes. Values are copied as bytes. Those that Treadle passes to the
 * callbacks are aligned to 64 bytes.
 */
typedef struct treadle_reduction {
  /**
   * sizeof(treadle_reduction)
   */
  size_t size;
  /**
   * The size of a value in bytes, at least 1.
   */
  size_t value_size;
  /**
   * The value that changes nothing when combined with another.
   */
  const void *identity;
  /**
   * Reduces one range.
   */
  treadle_reduce_fn reduce;
  /**
   * Joins two values. It must be associative, and need not be commutative.
   */
  treadle_combine_fn combine;
} treadle_reduction;

/**
 * A task.
 */
typedef int32_t (*treadle_task_fn)(void *ctx);

/**
 * Frees a context.
 */
typedef void (*treadle_destroy_fn)(void *ctx);

/**
 * Options for one task.
 */
typedef struct treadle_task_options {
  /**
   * sizeof(treadle_task_options)
   */
  size_t size;
  /**
   * Called exactly once with the task's context, after the task has run or been cancelled, and
   * before its future is ready. Not called when the launch is refused: the context stays yours.
   */
  treadle_destroy_fn destroy;
  /**
   * Of the tasks that wait in one queue, the highest starts first. Background work is below 0.
   */
  int64_t priority;
  /**
   * If not null, the task runs on this lane's thread, whatever the inter-op count.
   */
  struct treadle_lane *lane;
  /**
   * If not 0, the task mostly waits: it runs on an I/O thread, and takes neither a core nor a
   * place under the inter-op count. Not with `lane`. An intra-op task can have neither.
   */
  int32_t io;
  /**
   * Must be 0.
   */
  int32_t reserved;
  /**
   * The task is queued once these futures are ready, and holds no thread until then. If one has
   * failed or was cancelled, the task does not run, and ends with the status of the first that did.
   * The array is read only during the launch, and the futures may be freed afterwards. Not for an
   * intra-op task.
   */
  struct treadle_future *const *after;
  /**
   * How many futures `after` has.
   */
  size_t after_count;
} treadle_task_options;

/**
 * Receives a finished task's status.
 */
typedef void (*treadle_completion_fn)(void *ctx, treadle_status status);

/**
 * One of a team's `members`; `member` counts from 0.
 */
typedef int32_t (*treadle_member_fn)(void *ctx,
                                     struct treadle_team *team,
                                     int32_t member,
                                     int32_t members);

/**
 * Options for a lane.
 */
typedef struct treadle_lane_options {
  /**
   * sizeof(treadle_lane_options)
   */
  size_t size;
  /**
   * Called with the lane's context on its thread, before any work: select the device here. It is
   * called again on the new thread after a fork or treadle_shutdown; if it fails then, so does
   * the work that is queued, with its status. It must not wait for the lane.
   */
  treadle_task_fn start;
  /**
   * Called once with the lane's context, on any thread, when the lane is gone. Not called when
   * treadle_lane_new fails.
   */
  treadle_destroy_fn destroy;
  /**
   * The thread is pinned to those of these CPUs that the process may use. If there are none, that
   * is logged and it is not pinned.
   */
  const int32_t *cpus;
  /**
   * How many `cpus` there are.
   */
  size_t cpu_count;
} treadle_lane_options;

/**
 * A node, with its own context and the run's. It is not in a region, so its loops go parallel. It
 * may launch tasks and wait for them, and run graphs.
 */
typedef int32_t (*treadle_node_fn)(void *ctx, void *run_ctx);

/**
 * Options for one node. The arrays are copied.
 */
typedef struct treadle_node_options {
  /**
   * sizeof(treadle_node_options)
   */
  size_t size;
  /**
   * The variables that the node reads. Any number may stand for a variable, such as an address.
   */
  const uint64_t *reads;
  /**
   * How many `reads` there are.
   */
  size_t read_count;
  /**
   * The variables that it writes, and may also read.
   */
  const uint64_t *writes;
  /**
   * How many `writes` there are.
   */
  size_t write_count;
  /**
   * About how many nanoseconds it takes, if not 0. Measured times replace this.
   */
  int64_t cost;
  /**
   * Called once with the node's context, when the graph is gone. Not called when the node is
   * refused.
   */
  treadle_destroy_fn destroy;
  /**
   * If not null, the node runs on this lane's thread. The graph keeps the lane alive.
   */
  struct treadle_lane *lane;
  /**
   * If not 0, the node mostly waits: it runs on an I/O thread, and takes no core. Not with `lane`.
   */
  int32_t io;
  /**
   * Must be 0.
   */
  int32_t reserved;
} treadle_node_options;

/**
 * Starts a node that finishes later, and holds no thread meanwhile. It must see to it that
 * treadle_pending_finish is called with `pending` exactly once, also if it fails.
 */
typedef void (*treadle_deferred_fn)(void *ctx, void *run_ctx, struct treadle_pending *pending);

/**
 * Options for one run.
 */
typedef struct treadle_run_options {
  /**
   * sizeof(treadle_run_options)
   */
  size_t size;
  /**
   * One of the TREADLE_RUN_ constants.
   */
  int32_t mode;
  /**
   * If not 0, no node starts while this many have started and not ended, of whatever kind. A node
   * that is waiting for a future, itself or in a sub-graph, does not count; nor does one whose
   * sub-graph has only deferred, I/O or lane nodes in flight.
   */
  int32_t max_in_flight;
  /**
   * Between two nodes, a run gives its helpers up to work of a higher priority, and a launched run
   * its place under the inter-op count. Its nodes queue for lanes and I/O threads by it. Loops
   * outside any run count as 0.
   */
  int64_t priority;
  /**
   * If not null, receives the number of the node whose failure the run reports, if any, before
   * `destroy` is called.
   */
  uint32_t *failed_node;
  /**
   * Called exactly once with the run's context, when the run has ended and before any future is
   * ready. Not called when the run is refused.
   */
  treadle_destroy_fn destroy;
} treadle_run_options;

/**
 * One loop's request for threads. Treadle owns it, and later releases may add fields at its end.
 */
typedef struct treadle_loan {
  /**
   * Runs parts of the loop on the calling thread until none is left, and never waits for another
   * call. Pass the loan's own address, not a copy's. A thread that keeps its index from loop to
   * loop tends to get the same part.
   */
  void (*help)(const struct treadle_loan *loan, int32_t index);
  /**
   * How many threads the loop can use, its caller included: 2 or more.
   */
  int32_t threads;
  /**
   * The most that `threads` can be at the caller's present count, for pools that are slow to
   * change the size of a team.
   */
  int32_t max_threads;
} treadle_loan;

/**
 * A pool that lends its threads to Treadle's loops, as OMP and TBB do.
 */
typedef struct treadle_backend {
  size_t size;
  /**
   * For the info text. It is copied, and may be null.
   */
  const char *name;
  /**
   * Called by a loop's caller. It should have other threads call `loan->help(loan, i)` for each i
   * from 1 to `threads` - 1, and meanwhile call it with 0 itself. Any of these calls may be late,
   * follow another or be left out: the caller runs what remains afterwards.
   *
   * It must return only when each call that began has returned and no other can begin, and
   * synchronise with them as a lock would. Several threads may be in it at once, and the pool's
   * own threads enter it for nested loops: so withdraw requests that are still queued, rather
   * than wait for them.
   */
  void (*run)(void *ctx, const struct treadle_loan *loan);
  void *ctx;
} treadle_backend;

/**
 * A framework's hooks. Any may be null. They must not submit work or wait for it.
 *
 * The first four carry thread-local state, such as a no-grad mode, from the thread that submits a
 * job (a loop, task, team or graph's run) to the threads that help with it. A job that stays on its
 * caller may skip all four. Sets enter in the order in which they were added, and leave in reverse.
 */
typedef struct treadle_hooks {
  /**
   * sizeof(treadle_hooks)
   */
  size_t size;
  /**
   * Once per job, on the submitting thread: returns the state to carry.
   */
  void *(*capture)(void *ctx);
  /**
   * On a thread that is about to work for the job, perhaps on several at once: installs `state`,
   * and returns what `leave` needs to undo that. A thread may be inside another job already.
   */
  void *(*enter)(void *ctx, void *state);
  /**
   * On the same thread afterwards, with what `enter` returned.
   */
  void (*leave)(void *ctx, void *saved);
  /**
   * Once per `capture`, on any thread, after the last `leave`.
   */
  void (*release)(void *ctx, void *state);
  /**
   * Once on each worker, I/O thread and lane's thread, before the first work that it takes up after
   * the set was added.
   */
  void (*worker_start)(void *ctx);
  /**
   * On such a thread, when it ends: at treadle_shutdown or when it retires, but not at exit.
   */
  void (*worker_exit)(void *ctx);
} treadle_hooks;

/**
 * Receives one message, without a final newline, on any thread. The text is valid during the call.
 */
typedef void (*treadle_log_fn)(void *ctx, int32_t level, const char *message);

/**
 * Totals for the process, threads that have ended included. A forked child starts from zero.
 *
 * The times are estimates, summed over threads. Each stretch is added when it ends.
 */
typedef struct treadle_stats {
  /**
   * sizeof(treadle_stats), set by the caller.
   */
  size_t size;
  /**
   * Loops and reductions that were not empty, split or not.
   */
  uint64_t loops;
  /**
   * Teams of two or more, OpenMP's parallel regions included.
   */
  uint64_t teams;
  /**
   * Tasks that have started.
   */
  uint64_t tasks;
  /**
   * Runs of graphs that have started.
   */
  uint64_t graph_runs;
  /**
   * Parts of loops, and members of flexible OpenMP teams, that were meant for a helper but were
   * taken over because it had not come.
   */
  uint64_t taken_over;
  /**
   * How often a thread went to sleep in Treadle.
   */
  uint64_t parks;
  /**
   * How often a thread made a system call to wake sleepers.
   */
  uint64_t wakes;
  /**
   * Time in loops, teams, tasks and nodes, less the waiting in Treadle meanwhile.
   */
  uint64_t working_ns;
  /**
   * Time spent polling, for work or for other threads.
   */
  uint64_t spinning_ns;
  /**
   * Time for which a waiting thread gave its core to another thread, or a worker kept off a core
   * that another was using.
   */
  uint64_t contended_ns;
} treadle_stats;

/**
 * Done.
 */
#define TREADLE_OK 0

/**
 * A null pointer, a count out of range, an unknown name or a malformed option struct.
 */
#define TREADLE_ERROR_INVALID_ARGUMENT -1000

/**
 * The call is not allowed at this time or on this thread.
 */
#define TREADLE_ERROR_INVALID_STATE -1001

/**
 * The system refused a thread that a team or a lane needs. Nothing ran on it.
 */
#define TREADLE_ERROR_NO_THREADS -1002

/**
 * The memory that the arguments call for could not be allocated.
 */
#define TREADLE_ERROR_NO_MEMORY -1003

/**
 * A timed wait ended before the task did.
 */
#define TREADLE_ERROR_TIMEOUT -1004

/**
 * The task was cancelled before it started, or the graph's run before it ended.
 */
#define TREADLE_ERROR_CANCELLED -1005

/**
 * The future was unfinished when this process was forked, so it will never finish here.
 */
#define TREADLE_ERROR_FORKED -1006

/**
 * A team's barrier cannot complete, because a member has returned.
 */
#define TREADLE_ERROR_TEAM_BROKEN -1007

/**
 * For language bindings to return from a callback that raised an exception.
 */
#define TREADLE_ERROR_EXCEPTION -1008

/**
 * The backend's library cannot be loaded, or cannot be used in this process.
 */
#define TREADLE_ERROR_NO_BACKEND -1009

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * The message of the last Treadle error returned to this thread, or "". Never null. Success and
 * callbacks' own codes leave it alone, except that a graph's failed node and a lane's failed start
 * hook are named here. The text is valid until this thread's next such error.
 */
const char *treadle_last_error(void);

/**
 * Runs `body` over [begin, end) with ATen's split, which depends on the arguments and T alone.
 *
 * With n = end - begin, and g = max(grain, 0):
 * - n <= 0: no call.
 * - n <= g, n = 1, T = 1, or already in a region: one call on the caller, with id 0. That call is
 *   in a region only if the caller was.
 * - Otherwise k = min(T, ceil(n / g)), or T when g = 0, and c = ceil(n / k). Chunk i is
 *   [begin + i * c, min(end, begin + (i + 1) * c)). Unless empty it is called once, in a region,
 *   and treadle_get_thread_num() is i.
 *
 * Any thread may run any chunk, and one thread may run them all, so chunks must not wait for each
 * other: use a team for that. Every chunk runs even if one fails. Returns when all have returned,
 * with the first failure or TREADLE_OK.
 */
treadle_status treadle_parallel_for(int64_t begin,
                                    int64_t end,
                                    int64_t grain,
                                    treadle_range_fn body,
                                    void *ctx);

/**
 * treadle_parallel_for, with options.
 */
treadle_status treadle_parallel_for_with(int64_t begin,
                                         int64_t end,
                                         int64_t grain,
                                         treadle_range_fn body,
                                         void *ctx,
                                         const struct treadle_loop_options *options);

/**
 * Runs `body` over [begin, end) in any number of ranges, rebalanced as the loop runs. Prefer it
 * unless you need ATen's split.
 *
 * Each index is covered once, and only the range that ends at `end` may be shorter than `grain`.
 * treadle_get_thread_num() is below T, and no two running callbacks of this loop share it. A loop
 * nested in a region recruits idle threads; ids repeat across nesting levels. When T = 1, the range
 * is too short to split, or a nested loop finds half of its thread's stack used, there is one call
 * on the caller, as in treadle_parallel_for.
 *
 * After a failure, ranges that have not started are skipped. Returns when every started callback
 * has returned, with the first failure or TREADLE_OK.
 */
treadle_status treadle_parallel_for_dynamic(int64_t begin,
                                            int64_t end,
                                            int64_t grain,
                                            treadle_range_fn body,
                                            void *ctx);

/**
 * treadle_parallel_for_dynamic, with options.
 */
treadle_status treadle_parallel_for_dynamic_with(int64_t begin,
                                                 int64_t end,
                                                 int64_t grain,
                                                 treadle_range_fn body,
                                                 void *ctx,
                                                 const struct treadle_loop_options *options);

/**
 * Calls `body` once for each tile of a box with `dimensions` sides (1 to TREADLE_MAX_DIMENSIONS).
 *
 * Side d runs from 0 to `extents[d]` (at least 0) in steps of `tiles[d]` (at least 1); the last
 * tile of a side may be short. There may be up to INT64_MAX tiles. They are numbered with the last
 * dimension fastest, and shared out as by treadle_parallel_for_dynamic, with the same ids and
 * handling of failures.
 */
treadle_status treadle_parallel_for_tiled(size_t dimensions,
                                          const int64_t *extents,
                                          const int64_t *tiles,
                                          treadle_tile_fn body,
                                          void *ctx,
                                          const struct treadle_loop_options *options);

/**
 * ATen's reduction: reduces each chunk of treadle_parallel_for's split, then folds the values on
 * the caller, left to right from the identity. A loop that is not split gives its one value as it
 * is, and an empty one gives the identity. Floating-point results depend on T.
 *
 * `result` receives `value_size` bytes, and may be the identity's own memory.
 */
treadle_status treadle_parallel_reduce(int64_t begin,
                                       int64_t end,
                                       int64_t grain,
                                       const struct treadle_reduction *reduction,
                                       void *ctx,
                                       const struct treadle_loop_options *options,
                                       void *result);

/**
 * A reduction whose bits depend on the range and the grain alone: not on T, the backend, nesting
 * or the load.
 *
 * The range is cut into leaves of max(grain, 1) indices, the last of which may be short, and each
 * leaf is reduced from the identity. Neighbouring leaves are combined in pairs (0 with 1, 2 with
 * 3, ...), then neighbouring pairs, and so on; an odd one at the end moves up unchanged. Choose a
 * grain that is worth a call, such as a few thousand additions. Both callbacks may run on any
 * thread, with ids and failures as in treadle_parallel_for_dynamic. Memory is bounded by T and the
 * depth of the tree.
 */
treadle_status treadle_parallel_reduce_reproducible(int64_t begin,
                                                    int64_t end,
                                                    int64_t grain,
                                                    const struct treadle_reduction *reduction,
                                                    void *ctx,
                                                    const struct treadle_loop_options *options,
                                                    void *result);

/**
 * Starts an inter-op task and returns at once. It runs though nobody waits for it, and is not in
 * a region, so its loops go parallel. It takes the process's count as its T when it starts.
 *
 * Tasks start while fewer than treadle_get_num_interop_threads() are running; one that is blocked
 * on a future does not count. Within a priority, the tasks that one task launches start in order, as
 * do those from outside any task, and all of them if that count is 1.
 *
 * If the system refuses every thread, the task runs on the caller; if it refuses memory, the launch
 * fails with TREADLE_ERROR_NO_MEMORY. A task's failure that has no future is logged and counted.
 */
treadle_status treadle_launch(treadle_task_fn task,
                              void *ctx);

/**
 * treadle_launch, with a future that the caller must free.
 */
treadle_status treadle_launch_future(treadle_task_fn task, void *ctx, struct treadle_future **out);

/**
 * treadle_launch, with options, and with a future unless `out` is null.
 */
treadle_status treadle_launch_with(treadle_task_fn task,
                                   void *ctx,
                                   const struct treadle_task_options *options,
                                   struct treadle_future **out);

/**
 * Starts an intra-op task, as ATen's native backend does. When T = 1 or the caller is in a region,
 * it runs at once, as a plain call. Otherwise it runs on a worker, in a region with id 0, beside
 * at most as many others as make one fewer than the process's count.
 *
 * Either way the result is the launch's, not the task's: a failure goes to the future, or else is
 * logged and counted.
 */
treadle_status treadle_intraop_launch(treadle_task_fn task, void *ctx);

/**
 * treadle_intraop_launch, with a future that the caller must free.
 */
treadle_status treadle_intraop_launch_future(treadle_task_fn task,
                                             void *ctx,
                                             struct treadle_future **out);

/**
 * treadle_intraop_launch, with options, and with a future unless `out` is null.
 */
treadle_status treadle_intraop_launch_with(treadle_task_fn task,
                                           void *ctx,
                                           const struct treadle_task_options *options,
                                           struct treadle_future **out);

/**
 * Waits for the task and returns its status, as often as it is asked. Safe inside tasks and
 * regions, at any depth and thread count.
 *
 * If the task has not started, the waiter may run it, in the task's own context and whatever the
 * inter-op count, unless it is for a lane or an I/O thread. It never runs another task, except that
 * a lane's thread serves its lane. Returns TREADLE_ERROR_FORKED for a future that this process
 * inherited unfinished.
 */
treadle_status treadle_future_wait(struct treadle_future *future);

/**
 * Waits at most `nanoseconds` (none if negative) and runs nothing meanwhile. Returns the task's
 * status, or TREADLE_ERROR_TIMEOUT.
 */
treadle_status treadle_future_wait_for(struct treadle_future *future, int64_t nanoseconds);

/**
 * Whether treadle_future_wait would return at once, be it with an error.
 */
bool treadle_future_poll(struct treadle_future *future);

/**
 * Has `callback` called once with the task's status: now if the future is ready, else by the thread
 * that makes it ready, just afterwards, so a waiter may return first. The future may be freed
 * before then, or by the callback if no other call is using it. A future takes one callback; a
 * second is refused with TREADLE_ERROR_INVALID_STATE, and one on a future that this process
 * inherited unfinished with TREADLE_ERROR_FORKED.
 *
 * Callbacks and destructors may end further futures, in a chain of any length. Once such a chain is
 * a few steps deep and short of stack, its next step is taken when the present one returns or waits.
 */
treadle_status treadle_future_on_complete(struct treadle_future *future,
                                          treadle_completion_fn callback,
                                          void *ctx);

/**
 * Cancels the task if it has not started, and says whether this call did. The future then has the
 * status TREADLE_ERROR_CANCELLED.
 *
 * A graph's run can be cancelled until it has failed or ended. It then starts no more nodes, and
 * its future is ready, with that status, once the started ones have finished.
 */
bool treadle_future_cancel(struct treadle_future *future);

/**
 * Frees the handle; null is allowed. An unfinished task goes on. A failure that no wait,
 * completion callback or later task ever received is logged and counted.
 */
void treadle_future_free(struct treadle_future *future);

/**
 * How many tasks have failed with no wait or completion callback to receive the failure.
 */
uint64_t treadle_get_unobserved_failures(void);

/**
 * Runs `body` on exactly `members` threads at once (1 to TREADLE_MAX_THREADS), whatever T, the
 * cores and the load, so members may spin on each other. Member 0 is the caller. Teams may be
 * opened inside any callback.
 *
 * Each member is in a region, and treadle_get_thread_num() is its number, which may reach past T.
 * Returns when all have returned, with the first failure or TREADLE_OK. A team is never shrunk: if
 * the system refuses a thread for about a second, no member runs and the result is
 * TREADLE_ERROR_NO_THREADS.
 */
treadle_status treadle_team_run(int32_t members, treadle_member_fn body, void *ctx);

/**
 * Returns when every member has called it, and makes their earlier writes visible. If a member has
 * returned instead, it gives TREADLE_ERROR_TEAM_BROKEN rather than wait for ever: return that.
 */
treadle_status treadle_team_barrier(struct treadle_team *team);

/**
 * How many teams of two or more this process has started, OpenMP's parallel regions included. It
 * shows whether a library's regions run on Treadle.
 */
uint64_t treadle_get_teams_started(void);

/**
 * Makes a lane, and returns once its thread has run the start hook. The name is copied, and names
 * the thread. Fails with the hook's status, or with TREADLE_ERROR_NO_THREADS. So does work for a
 * lane that cannot get its thread back after a fork or treadle_shutdown.
 */
treadle_status treadle_lane_new(const char *name,
                                void *ctx,
                                const struct treadle_lane_options *options,
                                struct treadle_lane **out);

/**
 * Frees the handle, without waiting; null is allowed. The thread ends when the lane's tasks have
 * run and no graph has a node for it.
 */
void treadle_lane_free(struct treadle_lane *lane);

/**
 * Calls `body` on this thread, and returns its status. Use it around a stretch of a task or node
 * that blocks: meanwhile other work may have the thread's core, and its task's place under the
 * inter-op count. Workers that were started for that end once such calls have ceased for a second
 * or two. While TREADLE_MAX_IO_THREADS threads are in such calls, a further one keeps its core.
 */
treadle_status treadle_blocking_call(treadle_task_fn body, void *ctx);

/**
 * Makes an empty graph.
 */
treadle_status treadle_graph_new(struct treadle_graph **out);

/**
 * Frees the handle; null is allowed. No other call may be using it. Runs that were launched go on,
 * and the graph is gone before the last one's future is ready.
 */
void treadle_graph_free(struct treadle_graph *graph);

/**
 * Adds a node. Its name is copied, and need not be unique. Nodes are numbered from 0 in program
 * order, and this one's number goes to `id`, unless that is null.
 */
treadle_status treadle_graph_add(struct treadle_graph *graph,
                                 const char *name,
                                 treadle_node_fn body,
                                 void *ctx,
                                 const struct treadle_node_options *options,
                                 uint32_t *id);

/**
 * treadle_graph_add, for a node that ends when `start` has returned and it has been finished.
 */
treadle_status treadle_graph_add_deferred(struct treadle_graph *graph,
                                          const char *name,
                                          treadle_deferred_fn start,
                                          void *ctx,
                                          const struct treadle_node_options *options,
                                          uint32_t *id);

/**
 * Has node `after` wait for node `before`, for state that no variable stands for. An edge may
 * point against program order, which then gives way to it.
 */
treadle_status treadle_graph_add_edge(struct treadle_graph *graph, uint32_t before, uint32_t after);

/**
 * Works out the graph's edges, unless that has been done. A run or an export does it too. A cycle
 * is refused with TREADLE_ERROR_INVALID_ARGUMENT, and treadle_last_error() names its nodes (the
 * first 100).
 */
treadle_status treadle_graph_build(struct treadle_graph *graph);

/**
 * Writes the graph in Graphviz's DOT language, with each node's measured time or else its cost, and
 * the critical path in red. As snprintf, it writes at most `size` bytes with the terminator, and
 * `buffer` may be null. The whole text's length goes to `length`, unless that is null. Runs
 * change the times, and so the length.
 */
treadle_status treadle_graph_to_dot(struct treadle_graph *graph,
                                    char *buffer,
                                    size_t size,
                                    size_t *length);

/**
 * Runs each node once with `run_ctx`, and returns when all have ended. Nodes see the caller's T.
 * They run on the caller and on as many workers as make T threads, where cores are free, the
 * longest path to the end first. A thread in treadle_blocking_call is not counted. One thread may
 * run them all, so a node must not wait for another that it has no edge from.
 *
 * After a node fails, no other starts. The run waits for those that have, and returns the first
 * failure; treadle_last_error() names its node. The graph can run again.
 */
treadle_status treadle_graph_run(struct treadle_graph *graph,
                                 void *run_ctx,
                                 const struct treadle_run_options *options);

/**
 * Starts a run and returns at once, with a future unless `out` is null. The run is an inter-op
 * task, with the process's count as its T, except that it holds no thread while its only nodes in
 * flight are deferred, on lanes or on I/O threads. A wait that returns its failure names the node.
 */
treadle_status treadle_graph_launch(struct treadle_graph *graph,
                                    void *run_ctx,
                                    const struct treadle_run_options *options,
                                    struct treadle_future **out);

/**
 * Finishes a deferred node with `status`, from any thread, perhaps before its callback has returned.
 * The handle is not valid afterwards. If this ends a launched run, its `destroy` and its future's
 * callback are called here. In a forked child, a parent's node gives TREADLE_ERROR_FORKED.
 */
treadle_status treadle_pending_finish(struct treadle_pending *pending,
                                      treadle_status status);

/**
 * Sets the process's intra-op count (1 to TREADLE_MAX_THREADS), at any time.
 *
 * Kernels size buffers by T before a loop, so T never changes under a caller: each thread latches
 * the process's count at its first use, and each task at its start. This call changes the caller's
 * own T too, unless it is in a region. Other threads keep their T and their splits until they call
 * treadle_init_num_threads, but a lower count at once caps how many threads run their loops.
 */
treadle_status treadle_set_num_threads(int32_t count);

/**
 * T: the count that this thread latched, or its limit if that is lower. Inside a loop's callback it
 * is the T of the loop's caller.
 */
int32_t treadle_get_num_threads(void);

/**
 * The count that the process started with: the environment's, or else the usable cores.
 */
int32_t treadle_get_default_num_threads(void);

/**
 * Latches the process's current count as this thread's. Does nothing in a region. A thread need
 * not call it before other calls.
 */
void treadle_init_num_threads(void);

/**
 * Caps T for the calling thread alone, or lifts the cap if `limit` is 0. The old limit goes to
 * `previous`, unless that is null. Tasks do not inherit a limit, and one set inside a
 * callback ends with it.
 */
treadle_status treadle_set_thread_limit(int32_t limit, int32_t *previous);

/**
 * Sets how many inter-op tasks may run at once (1 to TREADLE_MAX_THREADS), for the whole process
 * and at any time. Running tasks go on.
 */
treadle_status treadle_set_num_interop_threads(int32_t count);

/**
 * How many inter-op tasks may run at once.
 */
int32_t treadle_get_num_interop_threads(void);

/**
 * The id of the running chunk, range or team member; 0 elsewhere. It belongs to the callback, not
 * to the thread that runs it.
 */
int32_t treadle_get_thread_num(void);

/**
 * Whether the caller is in a region.
 */
bool treadle_in_parallel_region(void);

/**
 * Describes the backend, the counts and why they are what they are, in lines for people to read.
 * As snprintf: writes at most `size` bytes with the terminator, and returns the whole text's
 * length. `buffer` may be null.
 */
size_t treadle_get_parallel_info(char *buffer, size_t size);

/**
 * The library's version, such as "0.1.0". The text is never freed.
 */
const char *treadle_version(void);

/**
 * Waits for the tasks and graph runs launched so far, then ends and joins every worker, I/O thread
 * and lane's thread, after its exit hooks. Later work starts them again. Nothing needs this before
 * exit or dlclose: it is for leak checkers, and for unloading code that hooks point to.
 *
 * Work that other threads submit meanwhile is still done, and may delay it. Inside a callback it
 * is refused with TREADLE_ERROR_INVALID_STATE.
 */
treadle_status treadle_shutdown(void);

/**
 * Opens an elastic scope, for one request: the calling thread gets its fair share of the cores that
 * other processes leave free, and keeps it until treadle_elastic_end. The share caps T as a limit
 * does, and caps the thread's OpenMP count too. It raises neither.
 *
 * Call it where no operator is under way. A count can change the last bits of a result. A scope inside
 * another, or in a region, changes nothing. One that a callback opens must end in that callback.
 */
void treadle_elastic_begin(void);

/**
 * Ends this thread's innermost elastic scope, and puts back its limit and the counts that the scope
 * lowered, unless the program has set them since. Gives TREADLE_ERROR_INVALID_STATE if none is open.
 */
treadle_status treadle_elastic_end(void);

/**
 * Has elastic scopes also cap a library that keeps a count for each thread. `get` returns the calling
 * thread's. `set` changes it, and returns the argument that undoes the change. For MKL, pass
 * mkl_get_max_threads and mkl_set_num_threads_local.
 *
 * The library must stay loaded. Repeating the call does nothing. Up to 8 libraries may follow,
 * Treadle's OpenMP among them; another gives TREADLE_ERROR_INVALID_STATE.
 */
treadle_status treadle_elastic_follow(int32_t (*get)(void),
                                      int32_t (*set)(int32_t count));

/**
 * Picks the backend for loops that start afterwards, over the environment's choice. Letter case
 * does not matter. A backend only lends helpers to loops: splits, ids, tasks, teams and graphs are
 * the same on all.
 * - "NATIVE": Treadle's workers help the caller.
 * - "SERIAL": the caller runs every chunk, in order.
 * - "MOBILE": as NATIVE, but workers keep to the fast cores and spin little. Pick it before any
 *   other call, since a thread keeps the T that it has latched.
 * - "OMP": the threads of libgomp, libomp or libiomp5 help, from a loaded copy if there is one.
 * - "TBB": oneTBB's threads help, likewise.
 *
 * If the library cannot be had, the status is TREADLE_ERROR_NO_BACKEND and the message names it.
 * A forked child goes back from OMP or TBB to NATIVE.
 */
treadle_status treadle_set_backend(const char *name);

/**
 * Makes the host's own pool the backend, "HOST", for loops that start afterwards. The struct is
 * copied. To take the pool back, pick another backend and let the loops that had started return.
 * A forked child goes back to NATIVE until it calls this itself.
 */
treadle_status treadle_set_host_backend(const struct treadle_backend *backend);

/**
 * Adds a copy of `hooks`, for jobs submitted afterwards. Its id goes to `id`, unless that is null.
 * One set too many is refused with TREADLE_ERROR_INVALID_STATE. Each addition or removal keeps a
 * few hundred bytes until the process ends, so add a set once, not once per request.
 */
treadle_status treadle_add_hooks(const struct treadle_hooks *hooks, void *ctx, uint64_t *id);

/**
 * Removes a set of hooks. Jobs submitted before still use it until they end, and its `worker_exit`
 * is no longer called: call treadle_shutdown first if it should be.
 */
treadle_status treadle_remove_hooks(uint64_t id);

/**
 * Sends messages to `callback` instead of standard error; null restores that. Set it before any
 * other call to receive warnings about the environment. A message that is already on its way may
 * still reach the old callback.
 */
void treadle_set_log_callback(treadle_log_fn callback, void *ctx);

/**
 * Fills in `stats`, whose `size` the caller has set. Fields that this library does not know get 0.
 * It takes no lock and starts no thread. The counters are read one by one while work goes on.
 */
treadle_status treadle_get_stats(struct treadle_stats *stats);

/**
 * Starts recording a timeline of every thread's loops, teams, tasks and nodes, as TREADLE_TRACE does.
 * It replaces the file at `path` with JSON that Perfetto opens, and adds to that as work goes on,
 * until treadle_trace_stop or exit. A forked child goes on in a file of its own, with its pid before
 * the extension.
 *
 * Gives TREADLE_ERROR_INVALID_ARGUMENT if the file cannot be written, and
 * TREADLE_ERROR_INVALID_STATE if a trace is on already, TREADLE_TRACE's included.
 */
treadle_status treadle_trace_start(const char *path);

/**
 * Ends the trace, whether treadle_trace_start or TREADLE_TRACE began it, and completes its file. Work
 * that is still running has no span. Without it, _exit and exec lose the last moments' spans.
 *
 * Gives TREADLE_ERROR_INVALID_STATE if no trace is on. If the file cannot be written, the trace ends
 * all the same, with TREADLE_ERROR_INVALID_ARGUMENT.
 */
treadle_status treadle_trace_stop(void);

/**
 * Prints the summary of TREADLE_SUMMARY now, whether or not that is set, and not again at exit. Call it
 * before _exit or exec. Under `treadle run --summary`, it goes into that command's summary instead.
 */
void treadle_summarise(void);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TREADLE_H */
