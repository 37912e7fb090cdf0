//! Builds the LLVM plugin for a tool, on first use.
//!
//! The cache has one library for each installation of LLVM. The plugin runs the `rewright` beside it with
//! the settings beside it, so each binary of Rewright and each configuration of `wrap` gets a directory
//! with a copy of the library.

use std::path::{Path, PathBuf};
use std::{fs, io};

use rewright_lit::describe_io_error;

use super::{
    LLVM_VERSIONS, Tool, compute_digest, create_cache_entry, create_command, create_symlink, find_program,
    get_cache_directory, identify_executable, parse_major_version, query_program, run_for_stdout,
};
use crate::{Context, Failure};

const SOURCE: &str = include_str!("plugin.cpp");
const LIBRARY: &str = "rewright-plugin.so";
const FLAGS: [&str; 5] = ["-shared", "-fPIC", "-O1", "-fno-rtti", "-fvisibility-inlines-hidden"];

/// Makes a plugin add passes to the default pipelines of the tool that loads it.
pub(crate) struct Settings {
    pub extension_point: String,
    /// For `rewright filter`.
    pub arguments: Vec<String>,
    /// A digest of the other fields, and of the files that they name.
    pub key: String,
}

/// The path of the plugin that `tool` can load. With `settings`, the path changes whenever they or the
/// `rewright` binary do.
pub(crate) fn install_for_tool(
    tool: &Tool,
    settings: Option<&Settings>,
    context: &Context,
) -> Result<PathBuf, Failure> {
    let name = tool.path.display();
    let llvm = tool.llvm;
    if !LLVM_VERSIONS.contains(&llvm) {
        let (oldest, newest) = LLVM_VERSIONS.into_inner();
        return Err(Failure::Usage(format!(
            "`{name}` is built on LLVM {llvm}, and the plugin needs one from {oldest} to {newest}"
        )));
    }
    let headers = Headers::find(tool, context).ok_or_else(|| {
        Failure::Error(format!(
            "the plugin for `{name}` needs the headers of LLVM {llvm}; install them (on Debian and Ubuntu, \
             the package `llvm-{llvm}-dev`), or set LLVM_CONFIG to their `llvm-config`"
        ))
    })?;
    let install = || -> io::Result<PathBuf> {
        let key = compute_digest((SOURCE, FLAGS, &headers.version, &headers.flags));
        let directory = get_cache_directory(context)?.join("plugin").join(format!("llvm-{llvm}-{key}"));
        let built = directory.join("built.so");
        let executable = context.get_executable()?;
        create_cache_entry(&built, |partial| headers.compile_plugin(partial, context))?;
        let instance_directory = match settings {
            None => directory.join(compute_digest(&executable)),
            Some(settings) => {
                let instance_directory =
                    directory.join(compute_digest((identify_executable(&executable)?, &settings.key)));
                let text = format!("{}\0{}", settings.extension_point, settings.arguments.join("\0"));
                create_cache_entry(&instance_directory.join("settings"), |partial| fs::write(partial, text))?;
                instance_directory
            }
        };
        create_cache_entry(&instance_directory.join("rewright"), |partial| {
            create_symlink(&executable, partial)
        })?;
        create_cache_entry(&instance_directory.join(LIBRARY), |partial| fs::copy(&built, partial).map(drop))?;
        Ok(instance_directory.join(LIBRARY))
    };
    install()
        .map_err(|error| Failure::Error(format!("cannot build the plugin: {}", describe_io_error(&error))))
}

/// An installation of LLVM that has its headers.
struct Headers {
    version: String,
    /// The directory of its executables.
    bin_directory: PathBuf,
    flags: String,
}

impl Headers {
    fn find(tool: &Tool, context: &Context) -> Option<Headers> {
        let sibling = tool.path.canonicalize().ok().map(|path| path.with_file_name("llvm-config"));
        let candidates = match context.get_variable("LLVM_CONFIG") {
            Some(chosen) => vec![chosen.into()],
            None => sibling
                .into_iter()
                .chain([format!("llvm-config-{}", tool.llvm).into(), "llvm-config".into()])
                .collect(),
        };
        candidates.iter().find_map(|name| {
            let query_flags = ["--version", "--includedir", "--bindir", "--cxxflags"].map(AsRef::as_ref);
            let output_text = query_program(&find_program(name, context)?, &query_flags, context)?;
            let [version, include, bin_directory, flags] = output_text.lines().collect::<Vec<_>>()[..] else {
                return None;
            };
            let is_usable = parse_major_version(version) == Some(tool.llvm)
                && Path::new(include).join("llvm/Passes/PassBuilder.h").exists();
            is_usable.then(|| Headers {
                version: version.into(),
                bin_directory: bin_directory.into(),
                flags: flags.into(),
            })
        })
    }

    /// Compiles the plugin to `library`. Ignores `CXX`, which may be `rewright wrap`.
    fn compile_plugin(&self, library: &Path, context: &Context) -> io::Result<()> {
        let names = [self.bin_directory.join("clang++"), "c++".into(), "clang++".into(), "g++".into()];
        let compiler = names.iter().find_map(|name| find_program(name, context));
        let compiler = compiler.ok_or_else(|| io::Error::other("there is no C++ compiler on PATH"))?;
        let source = library.with_file_name("plugin.cpp");
        fs::write(&source, SOURCE)?;
        let mut compile = create_command(&compiler, context);
        compile.args(shlex::Shlex::new(&self.flags)).args(FLAGS).arg(source).arg("-o").arg(library);
        if cfg!(target_os = "macos") {
            compile.args(["-undefined", "dynamic_lookup"]);
        }
        let failed =
            |output_text| io::Error::other(format!("`{}` failed:\n{output_text}", compiler.display()));
        run_for_stdout(&mut compile).map(drop).map_err(failed)
    }
}
