// Runs loops.f90 over empty, short and backward ranges.
#include <omp.h>
#include <stdint.h>

#include "../c/support/check.h"

void loops_32(int32_t first, int32_t last, int32_t step, int* visits);
void loops_64(int64_t first, int64_t last, int64_t step, int* visits);

enum { REACH = 20, LOOPS = 2 * 8 };

int main(void) {
  for (int members = 1; members <= 3; members += 2) {
    omp_set_num_threads(members);
    for (int step = -3; step <= 3; step += 2) {
      for (int last = -9; last <= 11; last++) {
        trying("%d members, from 1 to %d by %d", members, last, step);
        int visits[2 * REACH + 1] = {0};
        loops_32(1, last, step, visits);
        loops_64(1, last, step, visits);
        for (int i = 1; step > 0 ? i <= last : i >= last; i += step) visits[REACH + i] -= LOOPS;
        for (int i = 0; i < COUNT_OF(visits); i++) CHECK_EQ(visits[i], 0);
      }
    }
  }
  return 0;
}
