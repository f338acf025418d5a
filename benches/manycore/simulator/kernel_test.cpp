// Asks what a threading runtime may ask of the kernel. It must pass on Linux and on the simulator.

#include <linux/futex.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <cerrno>
#include <csignal>
#include <string>
#include <thread>

#include "../../harness.hpp"

namespace {

using bench::require;

bool is_blocked(int signal) {
  sigset_t mask;
  sigfillset(&mask);
  require(pthread_sigmask(SIG_BLOCK, nullptr, &mask) == 0, "reading the signal mask");
  return sigismember(&mask, signal) == 1;
}

void change_mask(int how, int signal) {
  sigset_t mask;
  sigemptyset(&mask);
  sigaddset(&mask, signal);
  require(pthread_sigmask(how, &mask, nullptr) == 0, "changing the signal mask");
}

void attributes_are_inherited() {
  change_mask(SIG_BLOCK, SIGUSR1);
  change_mask(SIG_UNBLOCK, SIGUSR2);
  require(setpriority(PRIO_PROCESS, 0, 19) == 0, "lowering the priority");
  require(prctl(PR_SET_TIMERSLACK, 1234) == 0, "setting the timer slack");
  require(prctl(PR_SET_NAME, "parent") == 0, "setting the name");
  const int policy = sched_getscheduler(0);
  require(policy >= 0, "reading the policy");

  std::thread([=] {
    require(is_blocked(SIGUSR1) && !is_blocked(SIGUSR2), "the signal mask is inherited");
    require(getpriority(PRIO_PROCESS, 0) == 19, "the priority is inherited");
    require(sched_getscheduler(0) == policy, "the policy is inherited");
    require(prctl(PR_GET_TIMERSLACK) == 1234, "the timer slack is inherited");
    char name[16] = "";
    require(prctl(PR_GET_NAME, name) == 0 && name == std::string("parent"),
            "the name is inherited");
    change_mask(SIG_UNBLOCK, SIGUSR1);
  }).join();
  require(is_blocked(SIGUSR1), "each thread has a mask of its own");
}

void no_handler_is_set() {
  struct sigaction action = {};
  action.sa_handler = SIG_IGN;
  require(sigaction(SIGSEGV, nullptr, &action) == 0 && action.sa_handler == SIG_DFL, "no handler");
  stack_t stack = {};
  require(sigaltstack(nullptr, &stack) == 0 && stack.ss_flags == SS_DISABLE, "no signal stack");
}

void ids_are_checked() {
  constexpr int kNobody = 1 << 30;
  require(kill(getpid(), 0) == 0, "signal 0 only probes");
  require(sched_getscheduler(kNobody) == -1 && errno == ESRCH, "an unknown thread is refused");
}

void a_wake_up_heeds_its_bits() {
  uint32_t word = 0;
  const auto futex = [&](int operation, int value, uint32_t bits) {
    return syscall(SYS_futex, &word, operation, value, nullptr, nullptr, bits);
  };
  std::thread sleeper([&] { futex(FUTEX_WAIT_BITSET, 0, 1); });
  do {
    usleep(1000);
    require(futex(FUTEX_WAKE_BITSET, 1, 2) == 0, "other bits wake nobody");
  } while (futex(FUTEX_WAKE_BITSET, 1, 1) == 0);
  sleeper.join();
}

}  // namespace

int main() {
  attributes_are_inherited();
  no_handler_is_set();
  ids_are_checked();
  a_wake_up_heeds_its_bits();
}
