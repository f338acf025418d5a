// Files are the host's, but for the folders that describe the machine or hold the program.
#ifndef TREADLE_BENCHES_MANYCORE_SIMULATOR_FILES_HPP
#define TREADLE_BENCHES_MANYCORE_SIMULATOR_FILES_HPP

#include <unistd.h>

#include <array>
#include <cerrno>
#include <string>

#include "memory.hpp"

namespace manycore {

using Arguments = std::array<uint64_t, 6>;  // Of a system call.

inline std::string made_up_root;

inline long call_host(long number, const Arguments& a) {
  const long result = syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
  return result < 0 ? -errno : result;
}

inline long call_host_with_path(long number, Arguments arguments, int position) {
  std::string path = arguments[position] == 0 ? "" : at<char>(arguments[position]);
  for (const char* folder : {"/sys/", "/proc/", "/dev/shm/", "/simulated/"}) {
    if ((path + '/').rfind(folder, 0) != 0) continue;
    arguments[position] = reinterpret_cast<uint64_t>(path.insert(0, made_up_root).c_str());
    break;
  }
  return call_host(number, arguments);
}

}  // namespace manycore

#endif  // TREADLE_BENCHES_MANYCORE_SIMULATOR_FILES_HPP
