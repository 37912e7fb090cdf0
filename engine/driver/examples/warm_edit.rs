//! Times a run of shipped passes on an LLVM module, and a second run after one function was edited.

use std::time::Instant;

use rewright_driver::{Engine, Job, NoFiles};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [passes, path] = &std::env::args().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: warm_edit PASS,PASS FILE.ll".into());
    };
    let text = std::fs::read_to_string(path)?;
    let middle = text.floor_char_boundary(text.len() / 2);
    let at = middle + text[middle..].find("\n  ret ").ok_or("no function returns")?;
    let edited = format!("{}\n  %edited = add i32 1, 2{}", &text[..at], &text[at..]);

    let engine = Engine::default();
    let time = |text: String| -> Result<f64, String> {
        let started = Instant::now();
        let passes =
            passes.split(',').map(|name| engine.pass(name, &mut NoFiles).map_err(|error| error.message));
        let mut job = Job::new(engine.input(path, text), passes.collect::<Result<_, _>>()?);
        job.threads = 1;
        engine
            .run(&job)
            .is_ok()
            .then(|| started.elapsed().as_secs_f64())
            .ok_or("the passes failed".to_owned())
    };
    let cold = time(text)?;
    let runs = engine.function_runs();
    let warm = time(edited)?;
    let again = engine.function_runs() - runs;
    println!(
        "{:.1}% of the cold time ({warm:.3} s of {cold:.2} s); {again} of {runs} functions run again",
        warm / cold * 100.0
    );
    Ok(())
}
