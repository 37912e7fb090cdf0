//! A sampling profiler for definitions. Reading the clock on every call would cost more than the calls.

use std::time::{Duration, Instant};

use cranelift_entity::SecondaryMap;

use crate::program::DefId;

#[derive(Default)]
pub(crate) struct Profile {
    /// The time of the last sample, and the total time spent parsing bodies until then.
    last_sample: Option<(Instant, Duration)>,
    pub time_by_definition: SecondaryMap<DefId, Duration>,
}

impl Profile {
    /// Attributes the time since the last sample, less parsing time, to the definition `running`.
    pub fn take_sample(&mut self, running: Option<DefId>, parse_time: Duration) {
        let now = Instant::now();
        if let (Some((last_instant, last_parse_time)), Some(running)) =
            (self.last_sample.replace((now, parse_time)), running)
        {
            self.time_by_definition[running] +=
                (now - last_instant).saturating_sub(parse_time.saturating_sub(last_parse_time));
        }
    }
}
