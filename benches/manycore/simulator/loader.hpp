// Starts a process: the dynamic loader is its program, and the real one is the loader's argument.
#ifndef TREADLE_BENCHES_MANYCORE_SIMULATOR_LOADER_HPP
#define TREADLE_BENCHES_MANYCORE_SIMULATOR_LOADER_HPP

#include <elf.h>

#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include "files.hpp"
#include "threads.hpp"

namespace manycore {

inline uint64_t copy_in(const std::string& text) {
  const uint64_t address = allocate(text.size() + 1);
  std::memcpy(at(address), text.data(), text.size());
  return address;
}

inline void load(Thread& thread, const std::vector<std::string>& environment,
                 const std::vector<std::string>& command) {
  const std::string loader = "/lib64/ld-linux-x86-64.so.2";
  std::ifstream file(loader, std::ios::binary);
  if (!file) fail("cannot read " + loader);
  const std::string image(std::istreambuf_iterator<char>(file), {});
  const auto* elf = reinterpret_cast<const Elf64_Ehdr*>(image.data());
  const auto* segments = reinterpret_cast<const Elf64_Phdr*>(&image[elf->e_phoff]);
  const uint64_t base = allocate(4 << 20), stack = allocate(kStackLimit);
  for (const auto* segment = segments; segment < segments + elf->e_phnum; segment++) {
    if (segment->p_type != PT_LOAD) continue;
    std::memcpy(at(base + segment->p_vaddr), &image[segment->p_offset], segment->p_filesz);
  }

  std::vector<uint64_t> words = {command.size() + 1, copy_in(loader)};
  for (const auto* list : {&command, &environment}) {
    for (const std::string& text : *list) words.push_back(copy_in(text));
    words.push_back(0);
  }
  const std::pair<uint64_t, uint64_t> auxiliary[] = {{AT_PHDR, base + elf->e_phoff},
                                                     {AT_PHENT, elf->e_phentsize},
                                                     {AT_PHNUM, elf->e_phnum},
                                                     {AT_PAGESZ, kPageSize},
                                                     {AT_ENTRY, base + elf->e_entry},
                                                     {AT_RANDOM, copy_in("sixteen bytes...")},
                                                     {AT_CLKTCK, 100},
                                                     {AT_SECURE, 0},
                                                     {AT_EXECFN, copy_in(loader)},
                                                     {AT_NULL, 0}};
  for (const auto& [key, value] : auxiliary) words.insert(words.end(), {key, value});
  const uint64_t top = stack + kStackLimit - kPageSize;
  if (words.size() * sizeof words[0] > kPageSize) fail("too many arguments and variables");
  std::copy(words.begin(), words.end(), at<uint64_t>(top));

  // The C library looks for the main thread's stack there.
  std::ofstream(made_up_root + "/proc/self/maps", std::ios::app)
      << std::hex << stack << '-' << stack + kStackLimit << " rw-p 0 0:0 0 [stack]\n";
  thread.set(UC_X86_REG_RSP, top);
  thread.set(UC_X86_REG_RIP, base + elf->e_entry);
}

}  // namespace manycore

#endif  // TREADLE_BENCHES_MANYCORE_SIMULATOR_LOADER_HPP
