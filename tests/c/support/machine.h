// A made-up machine, so that a case means the same on every host. These definitions take the
// place of libc's for the library, because the executable exports them.
#pragma once

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "check.h"

static struct {
  // The allowed CPUs. While there are none, the host's mask and files show through.
  cpu_set_t cpus;
  // The directory that holds this machine's /proc and /sys. Without one they are missing.
  const char* root;
  // If not 0, opening anything under /proc or /sys fails with this.
  int open_error;
  // Unless set, a case fails if the library opens a file for writing.
  bool may_write;

  // Sees each request to pin a thread, and returns its errno. Nothing is really pinned.
  int (*on_pin)(const cpu_set_t* mask);
  atomic_int pin_requests;
  // Called whenever a mask is read, to put another thread's step there.
  void (*on_mask_read)(void);

  // The library's threads only: a case starts its own with `spawn`. A monitor is refused as any
  // other thread is, but is counted apart unless `counts_monitors`.
  atomic_int threads_started;
  atomic_int monitors_started;
  bool counts_monitors;
  atomic_int threads_refused;
  atomic_int threads_allowed;
  // While set, new threads exist but get no CPU.
  atomic_bool threads_held;
  // The threads of the OMP and TBB backends, to which none of the above applies.
  atomic_int foreign_threads_started;
} machine = {.threads_allowed = INT_MAX};

// Call before the library's first use. 0 gives the real machine.
static inline void pretend_cpus(int count) {
  CPU_ZERO(&machine.cpus);
  for (int cpu = 0; cpu < count; cpu++) {
    CPU_SET(cpu, &machine.cpus);
  }
}

static inline int made_up_cpus(void) { return CPU_COUNT(&machine.cpus); }

static inline int real_getaffinity(pid_t thread, size_t size, cpu_set_t* mask) {
  memset(mask, 0, size);
  return syscall(SYS_sched_getaffinity, thread, size, mask) < 0 ? -1 : 0;
}

static inline int real_setaffinity(pid_t thread, size_t size, const cpu_set_t* mask) {
  return (int)syscall(SYS_sched_setaffinity, thread, size, mask);
}

int sched_getaffinity(pid_t pid, size_t size, cpu_set_t* mask) {
  void (*on_mask_read)(void) = machine.on_mask_read;
  if (on_mask_read) {
    on_mask_read();
  }
  if (made_up_cpus() == 0) {
    return real_getaffinity(pid, size, mask);
  }
  memset(mask, 0, size);
  memcpy(mask, &machine.cpus, size < sizeof machine.cpus ? size : sizeof machine.cpus);
  return 0;
}

int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t* mask) {
  machine.pin_requests++;
  if (made_up_cpus() == 0) {
    return real_setaffinity(pid, size, mask);
  }
  cpu_set_t whole;
  CPU_ZERO(&whole);
  memcpy(&whole, mask, size < sizeof whole ? size : sizeof whole);
  errno = machine.on_pin ? machine.on_pin(&whole) : 0;
  return errno ? -1 : 0;
}

int open64(const char* path, int flags, ...) {
  if (flags & (O_CREAT | O_WRONLY | O_RDWR)) {
    if (!machine.may_write) {
      FAIL("the library opened %s for writing", path);
    }
    return openat(AT_FDCWD, path, flags, 0600);
  }
  char moved[PATH_MAX];
  if (made_up_cpus() > 0 && (!strncmp(path, "/proc/", 6) || !strncmp(path, "/sys/", 5))) {
    if (machine.open_error || !machine.root) {
      errno = machine.open_error ? machine.open_error : ENOENT;
      return -1;
    }
    (void)snprintf(moved, sizeof moved, "%s%s", machine.root, path);
    path = moved;
  }
  return openat(AT_FDCWD, path, flags);
}

typedef void* (*thread_fn)(void*);

static int (*real_pthread_create)(pthread_t*, const pthread_attr_t*, thread_fn, void*);
static int (*real_pthread_setname_np)(pthread_t, const char*);

// At load, because dlsym takes a lock that a fork could strand.
__attribute__((constructor)) static void find_pthread_create(void) {
  // A sanitizer's comes next, also when its runtime is part of this executable.
  void* sanitizers = dlsym(RTLD_DEFAULT, "__interceptor_pthread_create");
  *(void**)&real_pthread_create = sanitizers ? sanitizers : dlsym(RTLD_NEXT, "pthread_create");
  *(void**)&real_pthread_setname_np = dlsym(RTLD_NEXT, "pthread_setname_np");
}

typedef struct {
  thread_fn run;
  void* argument;
} held_thread;

#define MONITOR_NAME "treadle-monitor"

// Its starter waits until a thread of the library's has named itself, which is the first that it
// does.
typedef struct {
  held_thread thread;
  atomic_bool is_named;
  bool is_monitor;
} nameless_thread;

static _Thread_local nameless_thread* nameless;
static _Thread_local bool is_monitor;

static void* run_nameless(void* starters) {
  nameless = starters;
  return nameless->thread.run(nameless->thread.argument);
}

// The library starts its threads with signals blocked.
static bool will_name_itself(const pthread_attr_t* attributes) {
  sigset_t blocked;
  return attributes && !pthread_sigmask(SIG_BLOCK, NULL, &blocked) &&
         sigismember(&blocked, SIGALRM);
}

int pthread_setname_np(pthread_t thread, const char* name) {
  int status = real_pthread_setname_np(thread, name);
  if (nameless) {
    bool is_held = machine.threads_held;
    nameless->is_monitor = is_monitor = !strcmp(name, MONITOR_NAME);
    nameless->is_named = true;
    nameless = NULL;
    while (is_held && machine.threads_held) {
      usleep(1000);
    }
  }
  return status;
}

#define FOREIGN_THREAD_NAME "foreign"

static void* run_as_foreign(void* boxed) {
  held_thread thread = *(held_thread*)boxed;
  free(boxed);
  CHECK_OK(pthread_setname_np(pthread_self(), FOREIGN_THREAD_NAME));
  return thread.run(thread.argument);
}

static bool is_foreign(thread_fn run) {
  const char* backend = getenv("TREADLE_THREADING");
  Dl_info library;
  return backend && (!strcasecmp(backend, "OMP") || !strcasecmp(backend, "TBB")) &&
         dladdr((void*)run, &library) && !strstr(library.dli_fname, "/libtreadle.so");
}

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, thread_fn run,
                   void* argument) {
  if (is_foreign(run)) {
    machine.foreign_threads_started++;
    held_thread* foreign = malloc(sizeof *foreign);
    *foreign = (held_thread){run, argument};
    return real_pthread_create(thread, attributes, run_as_foreign, foreign);
  }
  // One at a time, so that a monitor is never seen in the count.
  static atomic_int starting_process;
  while (atomic_exchange(&starting_process, getpid()) == getpid()) {
    sched_yield();
  }
  int status = EAGAIN;
  if (machine.threads_started >= machine.threads_allowed) {
    machine.threads_refused++;
  } else if (!will_name_itself(attributes)) {
    status = real_pthread_create(thread, attributes, run, argument);
    machine.threads_started += status == 0;
  } else {
    nameless_thread new_thread = {.thread = {run, argument}};
    status = real_pthread_create(thread, attributes, run_nameless, &new_thread);
    while (status == 0 && !new_thread.is_named) {
      sched_yield();
    }
    machine.monitors_started += new_thread.is_monitor;
    machine.threads_started += status == 0 && (!new_thread.is_monitor || machine.counts_monitors);
  }
  starting_process = 0;
  return status;
}

static inline pthread_t spawn(thread_fn run, void* argument) {
  pthread_t thread;
  CHECK_OK(real_pthread_create(&thread, NULL, run, argument));
  return thread;
}

static inline void join(pthread_t thread) { CHECK_OK(pthread_join(thread, NULL)); }
