/*
 * What Treadle's own adapters need. It is locked to one version of the library, is not
 * installed, and is outside the promise of compatibility.
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */

#ifndef TREADLE_INTERNAL_H
#define TREADLE_INTERNAL_H

/* Generated from src/capi by cbindgen: edit the Rust source, not this file. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include "treadle.h"

/**
 * Outside any region, the running thread or callback keeps its threads, member by member, between the
 * teams that it opens. It gives them back when its state ends, so it must have one.
 */
#define TREADLE_INTERNAL_TEAM_KEEPS_THREADS 1

/**
 * A thread that has finished its member runs members that nobody has started. Those get threads of
 * their own as soon as a member waits in treadle_internal_spin, or after a few milliseconds.
 */
#define TREADLE_INTERNAL_TEAM_IS_FLEXIBLE 2

/**
 * If a thread is refused, fail at once: the caller will settle for a smaller team.
 */
#define TREADLE_INTERNAL_TEAM_MAY_SHRINK 4

/**
 * The members spin on each other by their own means, so their threads never yield their cores.
 */
#define TREADLE_INTERNAL_TEAM_SPINS 8

/**
 * The memory of an open team, which the adapter provides.
 */
#define TREADLE_INTERNAL_TEAM_SIZE 1024

#define TREADLE_INTERNAL_TEAM_ALIGNMENT 128

/**
 * The front of the record of what the running callback sees.
 */
typedef struct treadle_internal_callback_context {
  /**
   * The adapter's own. It starts null in each thread, task, chunk and team member.
   */
  void *state;
  bool in_region;
  /**
   * Also true in a task or a graph's node, which is in no region.
   */
  bool in_callback;
} treadle_internal_callback_context;

typedef void (*treadle_internal_member_fn)(void *ctx, uint32_t member);

typedef struct treadle_internal_team_plan {
  /**
   * 1 to TREADLE_MAX_THREADS.
   */
  uint32_t members;
  uint32_t flags;
  treadle_internal_member_fn body;
  /**
   * See treadle_internal_team_recall.
   */
  treadle_internal_member_fn recalled;
  void *ctx;
  /**
   * The program's own function, by which the team is remembered and traced.
   */
  const void *code;
  /**
   * More data that every member will read, to prefetch.
   */
  const void *data;
} treadle_internal_team_plan;

/**
 * One thread's part of an itemwise loop. It calls treadle_internal_take_items with `cursor`, and
 * runs what that gives, until it gives nothing. No two threads of a loop have the same `thread`.
 */
typedef void (*treadle_internal_items_fn)(void *ctx, uint32_t thread, void *cursor);

typedef struct treadle_internal_items_plan {
  /**
   * At least 1.
   */
  uint64_t count;
  /**
   * The most threads that may take part: 1 to TREADLE_MAX_THREADS.
   */
  uint32_t threads;
  /**
   * Whether a thread may take several items at once.
   */
  bool in_batches;
  treadle_internal_items_fn body;
  void *ctx;
  /**
   * The address of the program's own callback, by which the loop's cost is remembered.
   */
  const void *code;
  /**
   * More data that every thread will read, to prefetch.
   */
  const void *data;
} treadle_internal_items_plan;

typedef struct treadle_internal_items {
  uint64_t begin;
  uint64_t end;
} treadle_internal_items;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

/**
 * The calling thread's context. Its address is the same for the whole life of the thread.
 */
struct treadle_internal_callback_context *treadle_internal_context(void);

/**
 * The nearest state that is not null among the callers of the enclosing loops and teams, or null.
 */
void *treadle_internal_enclosing_state(void);

/**
 * `destroy` gets any state that is not null when its thread or callback ends. A thread calls this
 * before it sets such a state.
 */
void treadle_internal_on_state_end(void (*destroy)(void *state));

/**
 * Starts members 1 and up, and makes the caller member 0 until treadle_internal_team_close. `team` is
 * memory of TREADLE_INTERNAL_TEAM_SIZE, which must last until then.
 */
treadle_status treadle_internal_team_open(const struct treadle_internal_team_plan *plan,
                                          void *team);

/**
 * Ends member 0, and waits for the others.
 */
void treadle_internal_team_close(void *team);

/**
 * For a member: has each member's own thread call `recalled` after its body, even if it has left the
 * team, as far as those threads can be had. The team does not end before those calls have.
 */
void treadle_internal_team_recall(void);

/**
 * A barrier for so many members.
 */
void *treadle_internal_barrier_new(uint32_t members);

/**
 * Returns true when every member has called it, or false once the barrier is broken.
 */
bool treadle_internal_barrier_wait(void *barrier, uint32_t member);

/**
 * For a member that will never arrive again.
 */
void treadle_internal_barrier_break(void *barrier);

void treadle_internal_barrier_free(void *barrier);

/**
 * Confines the calling thread to `count` CPUs, in order, in an array that is never freed. A worker
 * stays there until it works for someone else. Binding it again to the same array costs nothing.
 */
void treadle_internal_bind(const size_t *cpus, size_t count);

/**
 * Ends the threads that the caller keeps, and any that are idle and nobody's. It waits for no work.
 */
void treadle_internal_end_idle_threads(void);

/**
 * A loop whose items may wait for each other. It gets the helpers that a balanced loop would, and
 * one more thread, up to the plan's, whenever it has started no item for some 20 ms.
 */
void treadle_internal_run_items(const struct treadle_internal_items_plan *plan);

/**
 * The next items for this thread to run, or an empty range once all have been taken.
 */
struct treadle_internal_items treadle_internal_take_items(void *cursor);

/**
 * The lowest of the affinity mask and the container's quota.
 */
uint32_t treadle_internal_usable_cores(void);

/**
 * The CPUs that the calling thread may use when it is not bound. The array is never freed.
 */
const size_t *treadle_internal_allowed_cpus(size_t *count);

/**
 * Has threads that start from now on get at least `least` bytes of stack. Returns what they get.
 */
size_t treadle_internal_stack_size(size_t least);

/**
 * Rises by one in a forked child.
 */
uint32_t treadle_internal_fork_generation(void);

/**
 * Polls `is_ready` by the pool's policy. Returns false when it is time to sleep instead. A wait
 * that `is_for_members` of the caller's team first starts any that have no thread.
 */
bool treadle_internal_spin(bool is_for_members, bool (*is_ready)(void *ctx), void *ctx);

/**
 * Sleeps if `word` holds `expected`. May return early.
 */
void treadle_internal_sleep(const uint32_t *word, uint32_t expected);

/**
 * Wakes up to `threads` of those that sleep on `word`, which may have been freed.
 */
void treadle_internal_wake(const uint32_t *word, int32_t threads);

/**
 * Logs a warning.
 */
void treadle_internal_warn(const char *message);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TREADLE_INTERNAL_H */
