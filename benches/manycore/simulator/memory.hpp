// The program's memory. It lies at the same addresses in the simulator, so pointers serve both.
#ifndef TREADLE_BENCHES_MANYCORE_SIMULATOR_MEMORY_HPP
#define TREADLE_BENCHES_MANYCORE_SIMULATOR_MEMORY_HPP

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <map>

#include "machine.hpp"

namespace manycore {

constexpr uint64_t kArena = 0x10'0000'0000, kArenaSize = 0x40'0000'0000;
constexpr uint64_t kPageSize = 4096, kStackLimit = 8 << 20;

template <class T = void>
T* at(uint64_t address) {
  return reinterpret_cast<T*>(address);
}

// Zeros that take no memory until they are touched. Address 0 means anywhere.
inline void* reserve(uint64_t address, uint64_t size) {
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void* start = mmap(at(address), size, PROT_READ | PROT_WRITE,
                     address == 0 ? flags : flags | MAP_FIXED_NOREPLACE, -1, 0);
  if (start == MAP_FAILED) fail(std::string("cannot reserve address space: ") + strerror(errno));
  return start;
}

inline uint64_t whole_pages(uint64_t size) { return (size + kPageSize - 1) & ~(kPageSize - 1); }

// Addresses are never used twice, and a page lies between any two blocks.
inline uint64_t allocate(uint64_t size) {
  static uint64_t next = kArena;
  const uint64_t start = next;
  next += whole_pages(size) + kPageSize;
  if (next > kArena + kArenaSize) fail("the program is out of address space");
  return start;
}

// `mmap`. A file is copied in; a shared one only once, for all processes.
inline long map(uint64_t address, uint64_t size, int flags, int file, off_t offset) {
  static std::map<ino_t, long> shared_files;
  if (struct stat status; (flags & MAP_SHARED) != 0 && fstat(file, &status) == 0) {
    long& start = shared_files[status.st_ino];
    if (start == 0) start = map(0, std::max<uint64_t>(size, status.st_size), MAP_PRIVATE, file, 0);
    return start + offset;
  }
  if ((flags & MAP_FIXED) != 0) {
    std::memset(at(address), 0, whole_pages(size));
  } else {
    address = allocate(size);
  }
  if ((flags & MAP_ANONYMOUS) == 0 && pread(file, at(address), size, offset) < 0) return -errno;
  return address;
}

}  // namespace manycore

#endif  // TREADLE_BENCHES_MANYCORE_SIMULATOR_MEMORY_HPP
