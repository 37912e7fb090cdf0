//! The other tests read the passes from the checkout. This one has only what is embedded, as an installed binary does.

use rewright_driver::{Engine, NoFiles};

#[test]
fn each_embedded_pass_finds_its_imports() {
    let engine = Engine::default();
    for name in rewright_passes::pass_names() {
        let pass = engine.pass(name, &mut NoFiles).unwrap();
        assert!(pass.diagnostics().is_empty(), "{name}: {:?}", pass.diagnostics());
    }
}

#[test]
fn no_shipped_stage_is_limited_to_one_thread() {
    let engine = Engine::default();
    for name in rewright_passes::pass_names() {
        let pass = engine.pass(name, &mut NoFiles).unwrap();
        for stage in &pass.checked().program.stages {
            assert!(!stage.is_sequential, "stage `{}` of {name} depends on evaluation order", stage.name);
        }
    }
}
