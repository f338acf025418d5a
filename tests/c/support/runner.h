// The `main` of every test: runs each case in a process of its own, under a time-out.
//
//     CASE(name) { ... }
//     CASE(name, "cpus=1", "cpus=2 TREADLE_POOLS=separate") { ... }
//
// A case runs once per variant: a list of environment variables, and `cpus=N` for the size of the
// made-up machine (4 unless given; 0 for the real one). `./test NAME...` runs only those cases.
// The parent never calls the library, so each case meets it unused.
//
// TEST_EXCEPTIONS may name a file of cases that an emulator or a checker cannot run, a line each:
// `name: reason` or `name variant: reason`. They are reported as skipped.
#pragma once

#include <dirent.h>
#include <ftw.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "machine.h"

#ifndef TIME_OUT_SECONDS
#define TIME_OUT_SECONDS 60
#endif

enum { DEFAULT_CPUS = 4, MAX_CASES = 64, MAX_VARIANTS = 12 };

typedef struct {
  const char* name;
  void (*run)(void);
  const char* variants[MAX_VARIANTS];
} test_case;

static test_case cases[MAX_CASES];
static int case_count;

#define CASE(name, ...)                                            \
  static void name(void);                                          \
  __attribute__((constructor)) static void add_##name(void) {      \
    CHECK(case_count < MAX_CASES);                                 \
    cases[case_count++] = (test_case){#name, name, {__VA_ARGS__}}; \
  }                                                                \
  static void name(void)

// An empty directory for the running case, removed however the case ends.
static char scratch_directory[256];

static inline void set_env(const char* name, const char* value) {
  CHECK_OK(value ? setenv(name, value, 1) : unsetenv(name));
}

static bool is_setting(const char* entry) {
  return !strncmp(entry, "TREADLE_", 8) || !strncmp(entry, "ATEN_", 5) ||
         !strncmp(entry, "OMP_", 4) || !strncmp(entry, "GOMP_", 5) || !strncmp(entry, "KMP_", 4) ||
         !strncmp(entry, "MKL_", 4);
}

// Only the mode of OpenMP's teams comes from outside, and for contract tests the backend.
static void clear_settings(void) {
  bool any_backend = !strncmp(basename(__BASE_FILE__), "contract_", 9);
  char** kept = environ;
  for (char** entry = environ; *entry; entry++) {
    if (!is_setting(*entry) || !strncmp(*entry, "TREADLE_THREADING=", 18) ||
        !strncmp(*entry, "TREADLE_OMP_TEAMS=", 18)) {
      *kept++ = *entry;
    }
  }
  *kept = NULL;
  if (!any_backend) {
    set_env("TREADLE_THREADING", "NATIVE");
  }
  // For the OMP backend: on a loaded host, libgomp's spinning costs each loop a time slice.
  set_env("GOMP_SPINCOUNT", any_backend ? "0" : NULL);
}

static void apply_variant(const char* variant) {
  static char words[256];
  (void)snprintf(words, sizeof words, "%s", variant);
  pretend_cpus(DEFAULT_CPUS);
  char* rest = NULL;
  for (char* word = strtok_r(words, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
    if (!strncmp(word, "cpus=", 5)) {
      pretend_cpus((int)strtol(word + 5, NULL, 10));
    } else {
      CHECK_OK(putenv(word));
    }
  }
}

static int remove_entry(const char* path, const struct stat* info, int type, struct FTW* place) {
  (void)info, (void)type, (void)place;
  return remove(path);
}

// qemu-user has a thread of its own in every process. Just after a fork, that is the only other
// one.
static pid_t emulators_thread;

static void find_emulators_thread(void) {
  DIR* directory = opendir("/proc/self/task");
  if (!directory) {
    return;
  }
  for (struct dirent* entry = readdir(directory); entry; entry = readdir(directory)) {
    pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);
    emulators_thread = id > 0 && id != gettid() ? id : emulators_thread;
  }
  closedir(directory);
}

// Forks a process that cannot outlive the calling thread, so a failed case leaves none behind.
static inline pid_t fork_tied(void) {
  pid_t parent = getpid();
  pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0 && (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)) {
    _exit(1);
  }
  if (child == 0 && getenv("TEST_EMULATED")) {
    find_emulators_thread();
  }
  return child;
}

static double seconds_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static bool is_excepted(const char* line, const char* name, const char* variant) {
  char key[512];
  int length = snprintf(key, sizeof key, "%s%s%s: ", name, *variant ? " " : "", variant);
  return !strncmp(line, key, (size_t)length);
}

static void skip_if_excepted(const char* name, const char* variant) {
  const char* path = getenv("TEST_EXCEPTIONS");
  if (!path) {
    return;
  }
  FILE* file = fopen(path, "r");
  CHECK(file != NULL);
  char line[512];
  while (fgets(line, sizeof line, file)) {
    if (is_excepted(line, name, "") || is_excepted(line, name, variant)) {
      line[strcspn(line, "\n")] = '\0';
      skip(strstr(line, ": ") + 2);
    }
  }
  CHECK_OK(fclose(file));
}

static bool run_variant(const test_case* test, const char* variant) {
  dprintf(STDOUT_FILENO, "%s%s%s ... ", test->name, *variant ? " " : "", variant);
  const char* temporary = getenv("TMPDIR");
  (void)snprintf(scratch_directory, sizeof scratch_directory, "%s/treadle-test-XXXXXX",
                 temporary ? temporary : "/tmp");
  CHECK(mkdtemp(scratch_directory) != NULL);

  double start = seconds_now();
  pid_t child = fork_tied();
  if (child == 0) {
    skip_if_excepted(test->name, variant);
    apply_variant(variant);
    test->run();
    exit(0);
  }
  int status = 0;
  bool timed_out = false;
  while (waitpid(child, &status, WNOHANG) != child) {
    if (!timed_out && seconds_now() - start > TIME_OUT_SECONDS) {
      timed_out = true;
      kill(child, SIGKILL);
    }
    usleep(2000);
  }
  CHECK_OK(nftw(scratch_directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS));

  bool skipped = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED;
  if (status == 0 || skipped) {
    dprintf(STDOUT_FILENO, "%s (%.2f s)\n", skipped ? "skipped" : "ok", seconds_now() - start);
    return true;
  }
  const char* cause = WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "a check";
  dprintf(STDOUT_FILENO, "FAILED (%s)\n", timed_out ? "timed out" : cause);
  return false;
}

static int run_case(const test_case* test) {
  int failures = test->variants[0] ? 0 : !run_variant(test, "");
  for (int i = 0; i < MAX_VARIANTS && test->variants[i]; i++) {
    failures += !run_variant(test, test->variants[i]);
  }
  return failures;
}

static const test_case* find_case(const char* name) {
  for (int i = 0; i < case_count; i++) {
    if (!strcmp(cases[i].name, name)) {
      return &cases[i];
    }
  }
  FAIL("no case is named %s", name);
}

int main(int argc, char** argv) {
  clear_settings();
  CHECK(case_count > 0);
  int failures = 0;
  for (int i = 0; argc == 1 && i < case_count; i++) {
    failures += run_case(&cases[i]);
  }
  for (int i = 1; i < argc; i++) {
    failures += run_case(find_case(argv[i]));
  }
  return failures > 0;
}
