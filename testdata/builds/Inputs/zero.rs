extern "C" {
    fn printf(format: *const u8, ...) -> i32;
}

fn main() {
    unsafe { printf("%d\n\0".as_ptr(), 0) };
}
