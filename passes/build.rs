//! Parses every rule file in this directory, and lists them for `src/lib.rs` to embed.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=.");
    let get_directory = |variable: &str| PathBuf::from(env::var_os(variable).expect("cargo sets it"));
    let root = get_directory("CARGO_MANIFEST_DIR");
    let out = get_directory("OUT_DIR");
    let mut files = Vec::new();
    collect_rule_files(&root, "", &mut files)?;
    files.sort();
    let mut table = String::from("&[\n");
    for (index, (name, path)) in files.iter().enumerate() {
        let text = fs::read_to_string(path)?;
        let (tree, errors) = rewright_grammar::parse(&text);
        for error in errors {
            let line = rewright_base::text::get_line_number(&text, error.labels[0].span.range().start);
            println!("cargo::error={}:{line}: {}", path.display(), error.message);
        }
        let encoded = out.join(format!("{index}.tree"));
        fs::write(&encoded, postcard::to_allocvec(&tree)?)?;
        writeln!(
            table,
            "    Shipped {{ path: {name:?}, text: include_str!({path:?}), encoded_tree: include_bytes!({encoded:?}) }},"
        )?;
    }
    Ok(fs::write(out.join("files.rs"), table + "]")?)
}

fn collect_rule_files(directory: &Path, prefix: &str, files: &mut Vec<(String, PathBuf)>) -> io::Result<()> {
    for entry in fs::read_dir(directory)? {
        let entry = entry?;
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if let Some(stem) = name.strip_suffix(".rules") {
            files.push((stem.to_owned(), entry.path()));
        } else if entry.file_type()?.is_dir() && name != "target" {
            collect_rule_files(&entry.path(), &format!("{name}/"), files)?;
        }
    }
    Ok(())
}
