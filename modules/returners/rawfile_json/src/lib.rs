//! The `rawfile_json` returner.

use std::io::{Read, Write};

use brine_sdk::files::{self, Attributes};
use brine_sdk::{ErrorKind, Result};

/// Appends a line of JSON to a file for each record.
#[brine_sdk::returner(requests = ["write:/"])]
mod rawfile_json {
    use brine_sdk::Result;
    use brine_sdk::returner::Record;
    use brine_sink::{Options, line};

    pub fn deliver(records: &[Record], options: Options) -> Result<()> {
        let lines: String = records.iter().map(|record| line(record, &options)).collect();
        crate::append(&options.text_or("filename", "/var/log/salt/events")?, &lines)
    }
}

fn append(path: &str, lines: &str) -> Result<()> {
    let (mut file, is_cut_short) = match files::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => (create(path)?, false),
        found => (files::append(path)?, is_cut_short(path, found?.size)?),
    };
    // Otherwise a line that a crash or a full disk cut short would spoil the next one too.
    if is_cut_short {
        file.write_all(b"\n")?;
    }
    file.write_all(lines.as_bytes())?;
    file.commit()
}

fn create(path: &str) -> Result<files::Writer> {
    if let Some((folder, _)) = path.rsplit_once('/').filter(|(folder, _)| !folder.is_empty()) {
        files::create_dir_all(folder, &Attributes::default())?;
    }
    let file = files::append(path)?;
    files::set_attributes(path, &Attributes::with_mode(0o640))?;
    Ok(file)
}

fn is_cut_short(path: &str, size: u64) -> Result<bool> {
    let mut last = [b'\n'];
    if size > 0 {
        let mut file = files::open(path)?;
        file.seek(size - 1)?;
        file.read_exact(&mut last)?;
    }
    Ok(last != *b"\n")
}
