// In a container, the default count is the lower of the affinity mask and the CPU quota.
#include "support/log.h"
#include "support/process.h"
#include "support/work.h"

#define ROOT_MOUNT "21 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n"
#define V2_MOUNT(point) "30 21 0:26 / " point " rw,nosuid shared:4 - cgroup2 cgroup2 rw\n"
#define V1_MOUNTS(top)                                    \
  "31 21 0:27 " top                                       \
  " /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n" \
  "32 21 0:28 " top " /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"

static void pretend_v2(const char* own_limit) {
  pretend_file("/proc/self/mountinfo", ROOT_MOUNT V2_MOUNT("/sys/fs/cgroup"));
  pretend_file("/proc/self/cgroup", "0::/pods/job\n");
  pretend_file("/sys/fs/cgroup/pods/job/cpu.max", own_limit);
}

static void pretend_v1_quota(const char* directory, const char* quota) {
  char path[256];
  (void)snprintf(path, sizeof path, "/sys/fs/cgroup/cpu,cpuacct%s/cpu.cfs_quota_us", directory);
  pretend_file(path, quota);
  (void)snprintf(path, sizeof path, "/sys/fs/cgroup/cpu,cpuacct%s/cpu.cfs_period_us", directory);
  pretend_file(path, "100000\n");
}

static void check_cores(int cores) {
  char line[64];
  (void)snprintf(line, sizeof line, "usable cores: %d (the %s", cores,
                 cores == made_up_cpus() ? "affinity mask" : "cgroup CPU quota");
  capture_log();
  CHECK_CONTAINS(parallel_info(), line);
  CHECK_EQ(treadle_get_num_threads(), cores);
  CHECK_EQ(treadle_get_num_interop_threads(), cores);
  check_loops(NULL);
  CHECK_RANGE(machine.threads_started, 0, cores - 1);
  CHECK_EQ(logged.warnings, 0);
}

static void check_cores_in_child(const void* cores) { check_cores(*(const int*)cores); }

CASE(v2_quotas_whole_fractional_and_malformed, "cpus=16") {
  static const struct {
    const char* limit;
    int cores;
  } quotas[] = {
      {"300000 100000\n", 3},
      {"100000 50000\n", 2},
      {"150000 100000\n", 2},
      {"140000 100000\n", 1},
      {"1000 100000\n", 1},
      {"max 100000\n", 16},
      {"", 16},
      {"9900000 100000\n", 16},
      {"100000 0\n", 16},
      {"two cores\n", 16},
  };
  for (int i = 0; i < COUNT_OF(quotas); i++) {
    trying("cpu.max \"%s\"", quotas[i].limit);
    pretend_v2(quotas[i].limit);
    in_child(check_cores_in_child, &quotas[i].cores);
  }
}

CASE(v2_with_a_limit_on_a_parent_only, "cpus=16") {
  pretend_v2("max 100000\n");
  pretend_file("/sys/fs/cgroup/pods/cpu.max", "500000 100000\n");
  check_cores(5);
}

CASE(v2_with_a_lower_limit_on_a_parent, "cpus=16") {
  pretend_v2("600000 100000\n");
  pretend_file("/sys/fs/cgroup/pods/cpu.max", "200000 100000\n");
  pretend_file("/sys/fs/cgroup/pods/other/cpu.max", "100000 100000\n");
  check_cores(2);
}

CASE(v1_with_a_limit_on_a_parent_only, "cpus=16") {
  pretend_file("/proc/self/mountinfo", ROOT_MOUNT V1_MOUNTS("/"));
  pretend_file("/proc/self/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/pods/job\n");
  pretend_v1_quota("/pods/job", "-1\n");
  pretend_v1_quota("/pods", "250000\n");
  check_cores(3);
}

// Docker mounts the container's own cgroup where the hierarchy's root would be.
CASE(v1_mounted_from_below_its_root, "cpus=16") {
  pretend_file("/proc/self/mountinfo", ROOT_MOUNT V1_MOUNTS("/docker/f00d"));
  pretend_file("/proc/self/cgroup", "3:cpuset:/docker/f00d\n2:cpu,cpuacct:/docker/f00d\n");
  pretend_v1_quota("", "400000\n");
  check_cores(4);
}

CASE(hybrid_with_the_cpu_controller_on_v1, "cpus=16") {
  pretend_file("/proc/self/mountinfo",
               ROOT_MOUNT V2_MOUNT("/sys/fs/cgroup/unified") V1_MOUNTS("/"));
  pretend_file("/proc/self/cgroup", "2:cpu,cpuacct:/job\n0::/job\n");
  pretend_v1_quota("/job", "200000\n");
  check_cores(2);
}

CASE(empty_files, "cpus=16") {
  pretend_file("/proc/self/mountinfo", "");
  pretend_file("/proc/self/cgroup", "");
  check_cores(16);
}

CASE(unreadable_files, "cpus=16") {
  pretend_v2("200000 100000\n");
  machine.open_error = EACCES;
  check_cores(16);
}

CASE(a_count_from_the_environment_wins_but_helpers_keep_to_the_quota,
     "cpus=16 OMP_NUM_THREADS=16") {
  pretend_v2("200000 100000\n");
  CHECK_EQ(chunks_of_a_loop(), 16);
  check_a_helper_comes();
  check_sum(treadle_parallel_for, 10000000);
  CHECK_EQ(machine.threads_started, 1);
}

static void work_until_cores_are(const char* line) {
  while (!strstr(parallel_info(), line)) {
    check_loops(NULL);
  }
}

CASE(the_budget_follows_the_quota_and_no_callers_count_does, "cpus=16 OMP_NUM_THREADS=4") {
  pretend_v2("100000 100000\n");
  check_loops(NULL);
  CHECK_EQ(machine.threads_started, 0);
  pretend_v2("400000 100000\n");
  // Nothing but loops, until the library has found out by itself.
  while (machine.threads_started == 0) {
    in_each_chunk(4, pause_briefly, NULL);
  }
  check_a_helper_comes();
  pretend_v2("100000 100000\n");
  work_until_cores_are("usable cores: 1 ");
  gauge inside = {0};
  in_each_chunk(4, visit_gauge, &inside);
  CHECK(inside.peak == 1 && chunks_of_a_loop() == 4);
}

static void* expect_count(void* count) {
  CHECK_EQ(treadle_get_num_threads(), *(int*)count);
  return NULL;
}

CASE(the_default_count_follows_the_mask_for_new_callers, "cpus=2") {
  check_loops(NULL);
  pretend_cpus(6);
  work_until_cores_are("usable cores: 6 ");
  expect_count(&(int){2});
  join(spawn(expect_count, &(int){6}));
}
