/* The runtime for coverage.rules: prints each line's count at exit. */
#include <stdio.h>
#include <stdlib.h>

struct place { const char *file; long line; };

static const struct place *places;
static const long *counts;
static long size;

static void report(void) {
  for (long i = 0; i < size; i++) printf("%s:%ld: %ld\n", places[i].file, places[i].line, counts[i]);
}

void cover_register(const struct place *table, const long *counters, long rows) {
  places = table, counts = counters, size = rows;
  atexit(report);
}
