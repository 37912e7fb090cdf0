//! Options that one command parses and passes on to another process.

use clap::parser::ValueSource;
use clap::{ArgMatches, Args, Command, Error, FromArgMatches};

/// The options of `T`, which must all have long names, together with their command-line arguments.
pub struct Forwarded<T> {
    pub parsed: T,
    /// `--flag` or `--option=VALUE` for each occurrence. Defaults are omitted.
    pub arguments: Vec<String>,
}

impl<T: Args> FromArgMatches for Forwarded<T> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        let mut arguments = Vec::new();
        for option in T::augment_args(Command::new("")).get_arguments() {
            let id = option.get_id().as_str();
            if matches.value_source(id) != Some(ValueSource::CommandLine) {
                continue;
            }
            let name = option.get_long().expect("a forwarded option has a long name");
            if option.get_action().takes_values() {
                let values = matches.get_raw(id).into_iter().flatten();
                arguments.extend(values.map(|value| format!("--{name}={}", value.display())));
            } else {
                arguments.push(format!("--{name}"));
            }
        }
        Ok(Forwarded { parsed: T::from_arg_matches(matches)?, arguments })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

impl<T: Args> Args for Forwarded<T> {
    fn augment_args(command: Command) -> Command {
        T::augment_args(command)
    }

    fn augment_args_for_update(command: Command) -> Command {
        T::augment_args_for_update(command)
    }
}
