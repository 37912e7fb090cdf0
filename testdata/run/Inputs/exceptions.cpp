extern "C" int printf(const char *, ...);

struct Left { int left = 1; };
struct Right { int right = 2; };
struct Both : Left, Right { ~Both() { printf("~Both\n"); } };
struct Derived : Both {};
struct Guard {
  int number;
  ~Guard() { printf("~Guard %d\n", number); }
};

static void thrower(int kind) {
  Guard guard{kind};
  if (kind == 0) throw 7;
  if (kind == 1) throw Derived();
  if (kind == 2) throw "text";
  throw 'c';
}

int main() {
  for (volatile int kind = 0; kind < 4; kind = kind + 1) {
    try {
      try {
        thrower(kind);
      } catch (int number) {
        try { throw 1.5; } catch (double) { printf("inner\n"); }
        throw;
      } catch (const Right &right) {
        printf("right %d\n", right.right);
      }
    } catch (int number) {
      printf("int %d\n", number);
    } catch (const char *text) {
      printf("%s\n", text);
    } catch (...) {
      printf("other\n");
    }
  }
  volatile unsigned long huge = -1ul / 4;
  try { printf("%p\n", operator new(huge)); } catch (...) { printf("no memory\n"); }
  delete[] new Guard[1]{{9}};
}
