//! A test suite: a directory of tests and the configuration in its `lit.toml`.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use rewright_base::text::{get_line_number, strip_byte_order_mark};

use crate::filecheck::lint::Lint;
use crate::files::{format_read_error, read_text};

pub(crate) const SETTINGS_FILE: &str = "lit.toml";

#[derive(Debug, serde::Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct SuiteConfig {
    suffixes: Vec<String>,
    excludes: Vec<String>,
    pipefail: bool,
    allow_lint: Vec<Lint>,
    /// For each program, its candidate executable names.
    programs: BTreeMap<String, Vec<String>>,
    /// For each feature, the programs that it needs.
    features: BTreeMap<String, Vec<String>>,
    substitutions: BTreeMap<String, String>,
    environment: BTreeMap<String, String>,
}

impl Default for SuiteConfig {
    fn default() -> Self {
        let suffixes = [".ll", ".mir", ".wat", ".wast", ".rules", ".test"].map(String::from).into();
        SuiteConfig {
            suffixes,
            excludes: Vec::new(),
            pipefail: true,
            allow_lint: Vec::new(),
            programs: BTreeMap::new(),
            features: BTreeMap::new(),
            substitutions: BTreeMap::new(),
            environment: BTreeMap::new(),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Suite {
    pub root: PathBuf,
    suffixes: Vec<String>,
    excludes: Vec<String>,
    pub pipefail: bool,
    pub allowed_lints: Vec<Lint>,
    /// The declared programs, each with its path if it was found.
    pub programs: BTreeMap<String, Option<PathBuf>>,
    /// The declared features, and whether each is available.
    pub features: BTreeMap<String, bool>,
    pub substitutions: BTreeMap<String, String>,
    pub environment: BTreeMap<String, String>,
}

impl Suite {
    /// Loads the suite of the nearest `lit.toml` in or above `directory`, or a default suite if there is none.
    pub fn load_for_directory(directory: &Path) -> Result<Suite, String> {
        let Some(root) = directory.ancestors().find(|directory| directory.join(SETTINGS_FILE).exists())
        else {
            return Ok(Suite::new(directory, SuiteConfig::default()));
        };
        let path = root.join(SETTINGS_FILE);
        let bytes = read_text(&path).map_err(|error| format_read_error(&path, &error))?;
        let text = String::from_utf8_lossy(strip_byte_order_mark(&bytes));
        let config = toml::from_str(&text).map_err(|error| {
            let line = get_line_number(&*text, error.span().map_or(0, |span| span.start));
            format!("{}:{line}: {}", path.display(), error.message())
        })?;
        Ok(Suite::new(root, config))
    }

    fn new(root: &Path, mut config: SuiteConfig) -> Suite {
        for value in config.environment.values_mut() {
            *value = value.replace("%{root}", &root.to_string_lossy());
        }
        let search_path =
            config.environment.get("PATH").map(Into::into).or(env::var_os("PATH")).unwrap_or_default();
        let find = |name: &String| find_program(name, root, &search_path);
        let programs: BTreeMap<_, _> =
            config.programs.into_iter().map(|(name, names)| (name, names.iter().find_map(find))).collect();
        let is_found =
            |name: &String| programs.get(name).map_or_else(|| find(name).is_some(), Option::is_some);
        let mut features: BTreeMap<_, _> =
            config.features.into_iter().map(|(name, needs)| (name, needs.iter().all(is_found))).collect();
        features.insert(format!("system-{}", env::consts::OS.replace("macos", "darwin")), true);
        Suite {
            root: root.into(),
            suffixes: config.suffixes,
            excludes: config.excludes,
            pipefail: config.pipefail,
            allowed_lints: config.allow_lint,
            programs,
            features,
            substitutions: config.substitutions,
            environment: config.environment,
        }
    }

    pub fn is_excluded(&self, name: &str) -> bool {
        name.starts_with('.') || name == "Inputs" || self.excludes.iter().any(|excluded| excluded == name)
    }

    pub fn has_suffix(&self, name: &str) -> bool {
        self.suffixes.iter().any(|suffix| name.ends_with(suffix))
    }
}

/// Resolves `name` as a shell does: relative to `directory` if it contains a slash, and otherwise in `search_path`.
pub fn find_program(name: &str, directory: &Path, search_path: &std::ffi::OsStr) -> Option<PathBuf> {
    if name.contains('/') {
        return Some(directory.join(name)).filter(|path| path.is_file());
    }
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    env::split_paths(search_path).map(|entry| directory.join(entry).join(&file)).find(|path| path.is_file())
}
