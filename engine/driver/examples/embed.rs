//! Runs two shipped passes on a module that is held in memory.

use rewright_driver::{Engine, Job, NoFiles};

const MODULE: &str = "
define i32 @answer() {
  %slot = alloca i32
  store i32 21, ptr %slot
  %half = load i32, ptr %slot
  %whole = mul i32 %half, 2
  ret i32 %whole
}
";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let engine = Engine::default();
    let load = |name| engine.pass(name, &mut NoFiles).map_err(|error| error.message);
    let job = Job::new(engine.input("answer.ll", MODULE), vec![load("mem2reg")?, load("constfold")?]);
    let output = engine.run(&job);
    for diagnostic in &output.diagnostics {
        eprintln!("{}", diagnostic.message);
    }
    Ok(output.write_to(&mut std::io::stdout())?)
}
