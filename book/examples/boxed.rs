#[inline(never)]
fn total(values: &[u32]) -> u32 {
    values.iter().sum()
}

fn main() {
    let values = Box::new([1, 2, std::env::args().count() as u32]);
    println!("{}", total(&*values));
}
