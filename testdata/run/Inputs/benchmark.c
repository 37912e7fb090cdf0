// Loops, memory and calls, with no library function, so that `lli -force-interpreter` can run it too.
static int numbers[1000];

static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

int main(void) {
  unsigned seed = 1;
  for (int round = 0; round < 8; round++) {
    for (int i = 0; i < 1000; i++) {
      seed = seed * 1103515245 + 12345;
      numbers[i] = seed >> 16;
    }
    for (int i = 1; i < 1000; i++) {
      int value = numbers[i], j = i;
      for (; j && numbers[j - 1] > value; j--) numbers[j] = numbers[j - 1];
      numbers[j] = value;
    }
  }
  return (numbers[500] + fibonacci(27)) & 127;
}
