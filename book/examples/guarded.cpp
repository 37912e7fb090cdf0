void work();
struct Guard { ~Guard(); };

void guarded() {
  Guard guard;
  work();
}
