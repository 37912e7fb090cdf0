#include <ctype.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct big { long a, b, c; };
struct bits { unsigned low : 3, high : 9; };
typedef int four __attribute__((vector_size(16)));
static jmp_buf buffer;
static volatile int one = 1;

static void say(const char *format, ...) {
  va_list list;
  va_start(list, format);
  vprintf(format, list);
  va_end(list);
}

static double sum(int count, ...) {
  va_list list, copy;
  va_start(list, count);
  va_copy(copy, list);
  double total = va_arg(copy, int) + va_arg(copy, double);
  total += va_arg(copy, long double);
  total += va_arg(copy, struct big).c;
  va_end(copy);
  va_end(list);
  return total;
}

static long change(struct big copy) { return copy.a += 5; }
static void jump(int depth) { depth ? jump(depth - 1) : longjmp(buffer, 0); }
static void last(void) { puts("at exit"); }
__attribute__((constructor)) static void first(void) { puts("constructor"); }

int main(void) {
  atexit(last);
  say("[%5d|%-5d|%05d|%+.3d|%#x|%#o|%hhu|%lld|%c|%.2s|%*s|%%]\n", 1, -2, -3, 4, 255, 8, 257, -1LL, 'c', "abc", -3, "x");
  double numbers[] = {0, -0.5, 1e-5, 123456.789, 1e21, 2.5, INFINITY};
  for (int i = 0; i < 7; i++)
    printf("%f %.0f %10.2e %g %#G %.14g %a %.1a\n", numbers[i], numbers[i], numbers[i], numbers[i], numbers[i], numbers[i], numbers[i], numbers[i]);
  char text[16], *end;
  printf("%d %s\n", snprintf(text, 5, "%d", 1234567 * one), text);
  strcat(strcpy(text, "0x1.8p1"), " rest");
  printf("%g", strtod(text, &end));
  printf("[%s] %ld %d\n", end, strtol(" -017x", 0, 0), atoi("42z"));
  printf("%zu %s %s %zu %d\n", strlen(text), strchr(text, 'p'), strstr(text, "re"), strspn(text, "0x"), strcmp(text, "1") < 0);
  printf("%d %c %g %g %g\n", !!isalpha(text[1]), toupper(text[1]), floor(-2.5 * one), pow(2 * one, 0.5), fmod(7 * one, 4));
  struct big big = {1, 2, 3};
  printf("%g %ld", sum(4, 1, 2.0, 3.0L, big), change(big));
  printf(" %ld\n", big.a);
  struct bits bits;
  bits.high = 300 * one;
  four v = {1, 2, 3, one}, w = __builtin_shufflevector(v, v * v, 7, 6, 1, 0) + (v > 1);
  printf("%d %d %d\n", bits.high, w[one], w[3]);
  atomic_int counter = 5;
  int expected = 7;
  atomic_fetch_add(&counter, 2);
  printf("%d", atomic_compare_exchange_strong(&counter, &expected, 9));
  printf(" %d\n", counter);
  for (int size = 1; size < 40; size++) {
    char row[size * 10000];
    row[size] = 1;
  }
  static void *const labels[] = {&&even, &&odd};
  goto *labels[one];
even:
  puts("even");
odd:
  if (setjmp(buffer) == 0) jump(3);
  int *block = realloc(calloc(2, sizeof(int)), 64);
  printf("%d %d\n", block[1], (int)((unsigned __int128)-one / 7 % 1000));
  free(block);
  return 3;
}
