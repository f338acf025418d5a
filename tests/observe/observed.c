// Does what its arguments say, in order. It stops at the first that fails.
//
//   loops N       runs N loops of two chunks       fork ... join   does that in a child, and waits
//   node NAME     runs a graph with that node      exec ...        does the rest in a new image
//   thread NAME   names this thread                stop            treadle_trace_stop
//   regions LIB   calls into that library          _exit           leaves without exit handlers
//   move FROM TO  renames a file                   input           waits for standard input's end
//   load LIB      loads that library
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <treadle.h>
#include <unistd.h>

static int32_t chunk(void* ctx, int64_t begin, int64_t end) {
  return ctx == NULL && begin < end ? 0 : 1;
}

static bool run_loops(long count) {
  bool ran = treadle_set_num_threads(2) == TREADLE_OK;
  for (long i = 0; i < count && ran; i++) {
    ran = treadle_parallel_for(0, 2, 1, chunk, NULL) == TREADLE_OK;
  }
  return ran;
}

static int32_t node(void* ctx, void* run) { return ctx == run && run_loops(1) ? 0 : 1; }

static bool run_node(const char* name) {
  treadle_graph* graph = NULL;
  const bool ran = treadle_graph_new(&graph) == TREADLE_OK &&
                   treadle_graph_add(graph, name, node, NULL, NULL, NULL) == TREADLE_OK &&
                   treadle_graph_run(graph, NULL, NULL) == TREADLE_OK;
  treadle_graph_free(graph);
  return ran;
}

static bool run_regions(const char* path) {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  int (*run)(void) = library ? dlsym(library, "run_regions") : NULL;
  return run && run() > 0;
}

// The child goes on with the next argument, and the parent after the next "join".
static bool run_child(char*** next) {
  const pid_t child = fork();
  if (child <= 0) {
    return child == 0;
  }
  while (strcmp(*(*next)++, "join") != 0) {
  }
  int status = 1;
  return waitpid(child, &status, 0) == child && status == 0;
}

static bool obey(const char* command, char*** next, char* program) {
  if (!strcmp(command, "loops")) return run_loops(strtol(*(*next)++, NULL, 10));
  if (!strcmp(command, "node")) return run_node(*(*next)++);
  if (!strcmp(command, "thread")) return pthread_setname_np(pthread_self(), *(*next)++) == 0;
  if (!strcmp(command, "regions")) return run_regions(*(*next)++);
  if (!strcmp(command, "load")) return dlopen(*(*next)++, RTLD_NOW | RTLD_LOCAL) != NULL;
  if (!strcmp(command, "stop")) return treadle_trace_stop() == TREADLE_OK;
  if (!strcmp(command, "fork")) return run_child(next);
  if (!strcmp(command, "join")) exit(0);
  if (!strcmp(command, "_exit")) _exit(0);
  if (!strcmp(command, "input")) return puts("waiting") > 0 && !fflush(stdout) && getchar() == EOF;
  if (!strcmp(command, "move")) {
    *next += 2;
    return rename((*next)[-2], (*next)[-1]) == 0;
  }
  if (!strcmp(command, "exec")) {
    *--*next = program;
    execv(program, *next);
  }
  return false;
}

int main(int argc, char** argv) {
  for (char** next = argv + 1; next < argv + argc;) {
    const char* command = *next++;
    if (!obey(command, &next, argv[0])) {
      (void)fprintf(stderr, "%s failed: %s\n", command, treadle_last_error());
      return 1;
    }
  }
  return 0;
}
