// A stock runtime with names that Treadle has never heard of.
int GOMP_made_up(void) { return 1; }
int GOMP_optional(void) { return 1; }

int omp_made_up(int a, int b, int c, int d, int e, int f, int g, int h, int i) {
  return a + b + c + d + e + f + g + h + 100 * i;
}
