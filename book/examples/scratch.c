#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  char *text = malloc(32);
  if (!text) return 1;
  snprintf(text, 32, "%d arguments", argc - 1);
  puts(text);
  free(text);
}
