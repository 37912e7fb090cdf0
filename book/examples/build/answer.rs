unsafe extern "C" {
    fn question() -> i32;
}

fn main() {
    println!("{}", unsafe { question() });
}
