// What the kernel says about this process's threads, and child processes that run checks.
#pragma once

#include <dirent.h>

#include "runner.h"

#if __has_include(<valgrind/valgrind.h>)
#include <valgrind/valgrind.h>
#endif

enum { MAX_LISTED_THREADS = 2048 };

typedef struct {
  int count;
  pid_t ids[MAX_LISTED_THREADS];
} thread_list;

// The value of a line of the thread's status file, or "" if the thread has gone.
static inline const char* thread_status(pid_t thread, const char* key) {
  static _Thread_local char line[512];
  (void)snprintf(line, sizeof line, "/proc/self/task/%d/status", thread);
  FILE* file = fopen(line, "r");
  const char* value = "";
  while (file && !*value && fgets(line, sizeof line, file)) {
    if (!strncmp(line, key, strlen(key))) {
      value = line + strlen(key) + strspn(line + strlen(key), ":\t ");
    }
  }
  if (file) {
    (void)fclose(file);
  }
  return value;
}

static inline bool is_foreign_thread(pid_t thread) {
  return thread == emulators_thread ||
         (machine.foreign_threads_started > 0 &&
          !strcmp(thread_status(thread, "Name"), FOREIGN_THREAD_NAME "\n"));
}

// Every thread but the caller and a foreign backend's or an emulator's.
static inline thread_list other_threads(void) {
  thread_list threads = {0};
  DIR* directory = opendir("/proc/self/task");
  if (!directory) {
    skip("needs /proc");
  }
  for (struct dirent* entry = readdir(directory); entry; entry = readdir(directory)) {
    pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
    if (id > 0 && id != gettid() && !is_foreign_thread(id) && threads.count < MAX_LISTED_THREADS) {
      threads.ids[threads.count++] = id;
    }
  }
  closedir(directory);
  return threads;
}

static inline bool other_threads_sleep(void) {
  thread_list threads = other_threads();
  for (int i = 0; i < threads.count; i++) {
    if (thread_status(threads.ids[i], "State")[0] != 'S') {
      return false;
    }
  }
  return true;
}

static inline long wake_ups(void) {
  thread_list threads = other_threads();
  long total = 0;
  for (int i = 0; i < threads.count; i++) {
    total += strtol(thread_status(threads.ids[i], "voluntary_ctxt_switches"), NULL, 10);
  }
  return total;
}

// Ends only after a whole second in which no other thread ran, so one that spins or polls times
// the case out.
static inline void await_silence(void) {
  for (int quiet_tenths = 0; quiet_tenths < 10;) {
    long before = wake_ups();
    usleep(100 * 1000);
    quiet_tenths = other_threads_sleep() && wake_ups() == before ? quiet_tenths + 1 : 0;
  }
}

static inline cpu_set_t real_cpus(void) {
  cpu_set_t cpus;
  CHECK_OK(real_getaffinity(0, sizeof cpus, &cpus));
  return cpus;
}

static inline void move_all_threads(const cpu_set_t* cpus) {
  CHECK_OK(real_setaffinity(0, sizeof *cpus, cpus));
  thread_list threads = other_threads();
  for (int i = 0; i < threads.count; i++) {
    // A spare worker may have ended.
    CHECK(real_setaffinity(threads.ids[i], sizeof *cpus, cpus) == 0 || errno == ESRCH);
  }
}

static inline void squeeze_onto_one_cpu(void) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  move_all_threads(&one);
}

static inline int wait_status(pid_t child) {
  int status = 0;
  CHECK_EQ(waitpid(child, &status, 0), child);
  return status;
}

// Runs `check` in a forked child, which must pass.
static inline void in_child(void (*check)(const void*), const void* argument) {
  pid_t child = fork_tied();
  if (child == 0) {
#ifdef VALGRIND_CLO_CHANGE
    // What only the parent's other threads pointed to is lost with them.
    VALGRIND_CLO_CHANGE("--leak-check=no");
#endif
    check(argument);
    _exit(0);
  }
  CHECK_EQ(wait_status(child), 0);
}

// Writes a file of the made-up machine, such as "/proc/self/cgroup", and the directories above it.
static inline void pretend_file(const char* path, const char* text) {
  machine.root = scratch_directory;
  char full[PATH_MAX];
  (void)snprintf(full, sizeof full, "%s%s", machine.root, path);
  for (char* slash = strchr(full + strlen(machine.root), '/'); slash;
       slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    CHECK(mkdir(full, 0700) == 0 || errno == EEXIST);
    *slash = '/';
  }
  FILE* file = fopen(full, "w");
  CHECK(file != NULL && fputs(text, file) >= 0);
  CHECK_OK(fclose(file));
}
