#include <stdio.h>
#include <stdlib.h>

int main(void) {
  char command[256];
  const char *name = getenv("USER");
  snprintf(command, sizeof command, "echo hello %s", name);
  system("date");
  return system(command);
}
