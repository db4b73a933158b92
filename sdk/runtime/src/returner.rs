//! What a returner is given: records of jobs, results and events.

use std::fmt::Display;

use serde::de::DeserializeOwned;

use crate::Value;
use crate::export::report_panics;
use crate::host::decode;
use crate::host::returner_bindings::exports::brine::returner::sink;

pub use sink::Kind;

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    pub kind: Kind,
    /// The same each time that this record is offered, so that a sink can drop a repeat.
    pub key: String,
    /// An event's tag. A job and a result have the tags of their events.
    pub tag: String,
    /// Seconds since 1970.
    pub time: f64,
    /// A map with Salt's fields.
    pub data: Value,
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export_returner {
    ($deliver:ident) => {
        #[allow(dead_code)]
        const _: () = {
            use ::std::{result::Result, string::String, vec::Vec};
            use $crate::__private::returner_bindings::{
                self as bindings, exports::brine::returner,
            };

            struct Component;

            impl returner::sink::Guest for Component {
                fn deliver(
                    records: Vec<returner::sink::Record>,
                    settings: Vec<u8>,
                ) -> Result<(), String> {
                    $crate::__private::serve_returner(self::$deliver, records, &settings)
                }
            }

            #[cfg(target_arch = "wasm32")]
    bindings::export_returner!(Component with_types_in bindings);
        };
    };
}

#[doc(hidden)]
pub fn serve<S: DeserializeOwned, E: Display>(
    deliver: fn(&[Record], S) -> Result<(), E>,
    records: Vec<sink::Record>,
    settings: &[u8],
) -> Result<(), String> {
    report_panics();
    // Serde's message would quote a value, which may be a password.
    let settings = decode(settings).map_err(|error| match error.to_string() {
        missing if missing.starts_with("missing field") => format!("its settings have a {missing}"),
        _ => "one of its settings has the wrong type".to_owned(),
    })?;
    let convert = |sink::Record { kind, key, tag, time, data }| {
        Ok(Record { kind, key, tag, time, data: decode(&data)? })
    };
    let records: Result<Vec<_>, brine_value::Error> = records.into_iter().map(convert).collect();
    let records = records.map_err(|error| error.to_string())?;
    deliver(&records, settings).map_err(|error| format!("{error:#}"))
}
