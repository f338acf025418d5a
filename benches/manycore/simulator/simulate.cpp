// Runs an unmodified x86-64 Linux program on a made-up machine, in virtual time. Each thread has an
// instance of the emulator Unicorn, whose hooks drive the model. docs/manycore.md has the method.
//
// Unicorn is under the GPL. This program is the only one that links it, and is never installed.

#include <sstream>

#include "loader.hpp"
#include "processor.hpp"
#include "system_calls.hpp"

// Before each hook on memory, Unicorn would search for the instruction that it is in, which takes a
// fifth of a run. The hook on instructions has recorded that already. The linker puts this instead.
extern "C" bool __wrap_cpu_restore_state_x86_64(void*, uintptr_t, bool) { return true; }

namespace manycore {
namespace {

constexpr char kUsage[] =
    "usage: simulate ROOT COPIES CORES PER_CACHE PER_SOCKET IN_CACHE IN_SOCKET ACROSS_SOCKETS "
    "[NAME=VALUE...] PROGRAM [ARGUMENT...]";

void require(uc_err error) {
  if (error != UC_ERR_OK) fail(std::string("the emulator: ") + uc_strerror(error));
}

void on_system_call(uc_engine*, void*) {
  const Arguments arguments = {me->get(UC_X86_REG_RDI), me->get(UC_X86_REG_RSI),
                               me->get(UC_X86_REG_RDX), me->get(UC_X86_REG_R10),
                               me->get(UC_X86_REG_R8),  me->get(UC_X86_REG_R9)};
  const long result = system_call(me->get(UC_X86_REG_RAX), arguments);
  me->set(UC_X86_REG_RAX, result);
}

[[noreturn]] void run_thread() {
  find_core();
  uc_err error = UC_ERR_OK;
  while (error == UC_ERR_OK) error = uc_emu_start(me->cpu, me->get(UC_X86_REG_RIP), 0, 0, 0);
  std::ostringstream reason;
  reason << uc_strerror(error) << " at 0x" << std::hex << me->get(UC_X86_REG_RIP);
  fail(reason.str());
}

template <class Hook, class... Details>
void add_hook(uc_engine* cpu, int type, Hook* hook, Details... details) {
  uc_hook handle;
  require(
      uc_hook_add(cpu, &handle, type, reinterpret_cast<void*>(hook), nullptr, 1, 0, details...));
}

Thread* new_thread() {
  auto* thread = threads.emplace_back(new Thread);
  thread->id = threads.size() - 1;
  thread->host_stack = new_host_stack(run_thread);
  require(uc_open(UC_ARCH_X86, UC_MODE_64, &thread->cpu));
  require(uc_ctl_set_tcg_buffer_size(thread->cpu, 64 << 20));
  require(uc_ctl_tlb_mode(thread->cpu, UC_TLB_VIRTUAL));
  require(uc_mem_map_ptr(thread->cpu, kArena, kArenaSize, UC_PROT_ALL, at(kArena)));
  add_hook(thread->cpu, UC_HOOK_CODE, on_instruction);
  add_hook(thread->cpu, UC_HOOK_MEM_READ | UC_HOOK_MEM_WRITE, on_access);
  add_hook(thread->cpu, UC_HOOK_INSN, on_system_call, UC_X86_INS_SYSCALL);
  thread->set(UC_X86_REG_MXCSR, 0x1f80);
  thread->set(UC_X86_REG_FPCW, 0x37f);
  return thread;
}

[[noreturn]] void run(const std::vector<std::string>& words) {
  constexpr int kFixedWords = 8;
  if (words.size() <= kFixedWords) fail(kUsage);
  const auto number = [&](int position) { return std::atoi(words[position].c_str()); };
  const auto time = [&](int position) { return std::atof(words[position].c_str()); };
  made_up_root = words[0];
  processes = number(1);
  machine = {number(2), number(3), number(4), time(5), time(6), time(7)};
  if (std::min({processes, machine.cores, machine.per_cache, machine.per_socket}) < 1) fail(kUsage);
  if (machine.cores > kMaxCores) fail("at most " + std::to_string(kMaxCores) + " cores");
  const auto environment = words.begin() + kFixedWords;
  const auto command = std::find_if(environment, words.end(), [](const std::string& word) {
    return word.find('=') == std::string::npos;
  });

  // Each instance of the emulator asks for huge pages, and then hardly uses them.
  prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
  reserve(kArena, kArenaSize);
  for (int process = 0; process < processes; process++) {
    if (me != nullptr) resume_at(me, 0);
    me = new_thread();
    me->attributes.process = process;
    for (int core = 0; core < machine.cores; core++) me->attributes.allowed_cores[core] = true;
    load(*me, {environment, command}, {command, words.end()});
  }
  run_thread();
}

}  // namespace

// The child goes on after the `syscall` instruction that its parent is in.
Thread* clone_processor(uint64_t stack, uint64_t thread_pointer) {
  Thread* child = new_thread();
  uc_context* registers;
  require(uc_context_alloc(me->cpu, &registers));
  require(uc_context_save(me->cpu, registers));
  require(uc_context_restore(child->cpu, registers));
  require(uc_context_free(registers));
  child->set(UC_X86_REG_RAX, 0);
  child->set(UC_X86_REG_RSP, stack);
  child->set(UC_X86_REG_FS_BASE, thread_pointer);
  child->set(UC_X86_REG_RIP, me->get(UC_X86_REG_RIP) + 2);
  return child;
}

}  // namespace manycore

int main(int count, char** words) { manycore::run({words + 1, words + count}); }
