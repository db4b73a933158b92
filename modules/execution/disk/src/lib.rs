//! The `disk` module.

#[cfg(test)]
mod tests;

/// How full the file systems are, and what is on block devices.
#[brine_sdk::module(requests = [
    "run:df -P*",
    "run:blkid -o export",
    "run:blkid -o export <device>",
    "run:blkid -o export -t <token>",
])]
mod disk {
    use brine_sdk::process::{self, Command};
    use brine_sdk::{Context, Map, Result, Value, ensure, map};

    /// The flags of `df` that take no value and keep its columns.
    const FLAGS: &str = "ahHiklPv";
    const BLKID_FOUND_NOTHING: i32 = 2;

    /// Return each mount's size and use, in KiB. `args` are flags for df, such as `l` or `ah`.
    #[function(read_only)]
    pub fn usage(args: Option<&str>) -> Result<Map> {
        df(args.unwrap_or_default(), ["1K-blocks", "used", "available", "capacity"])
    }

    /// Return each mount's inodes and their use. `args` are flags for df.
    #[function(read_only)]
    pub fn inodeusage(args: Option<&str>) -> Result<Map> {
        let flags = format!("i{}", args.unwrap_or_default());
        df(&flags, ["inodes", "used", "free", "use"])
    }

    /// Say how full each mount is, or the one at the path `args`.
    #[function(read_only)]
    pub fn percent(args: Option<&str>) -> Result<Value> {
        let capacity = |(path, row): (_, Value)| (path, row.get("capacity").cloned().into());
        let all: Map = usage(None)?.into_iter().map(capacity).collect();
        Ok(match args.filter(|path| !path.is_empty()) {
            Some(path) => all.get(path).cloned().unwrap_or(Map::new().into()),
            None => all.into(),
        })
    }

    /// Return the UUID, label and type of block devices: all, one, or those with a `NAME=value` token.
    #[function(read_only)]
    pub fn blkid(device: Option<&str>, token: Option<&str>) -> Result<Map> {
        let is_word = !device.or(token).unwrap_or_default().starts_with('-');
        ensure!(is_word, "no device or token starts with -");
        let command = Command::new("blkid").args(["-o", "export"]);
        let output = match (device, token) {
            (None, Some(token)) => command.args(["-t", token]).run()?,
            _ => command.args(device).run()?,
        };
        if output.status == BLKID_FOUND_NOTHING {
            return Ok(Map::new());
        }
        let output = output.check().context("blkid")?;
        let entry = |paragraph: &str| {
            let pairs = paragraph.lines().filter_map(|line| line.split_once('='));
            let mut tags: Map = pairs.map(|(name, text)| (name.into(), unescape(text))).collect();
            Some((tags.shift_remove("DEVNAME")?, tags.into()))
        };
        Ok(output.stdout_text().split("\n\n").filter_map(entry).collect())
    }

    fn df(flags: &str, columns: [&str; 4]) -> Result<Map> {
        let is_known = flags.chars().all(|flag| FLAGS.contains(flag));
        ensure!(is_known, "'{flags}' has a flag other than {FLAGS}");
        let mut output = process::run("df", [format!("-P{flags}")])?;
        // One mount that cannot be read fails the program, which still reports the others.
        if output.stdout.is_empty() {
            output = output.check().context("df")?;
        }
        let text = output.stdout_text();
        let rows = text.lines().skip(1);
        Ok(rows.filter_map(|line| row(line, columns)).collect())
    }

    /// Device and mount point may both hold spaces. The figures end before the path's first slash.
    fn row(line: &str, columns: [&str; 4]) -> Option<(Value, Value)> {
        let ends = line.match_indices(" /").map(|(at, _)| line.split_at(at));
        let (mut rest, path) = { ends }.find(|(before, _)| before.ends_with(['%', '-']))?;
        let mut figures = [""; 4];
        for figure in figures.iter_mut().rev() {
            (rest, *figure) = rest.trim_end().rsplit_once(' ')?;
        }
        let mut row = map! { "filesystem" => rest.trim_end() };
        row.extend(columns.map(Value::from).into_iter().zip(figures.map(Value::from)));
        Some((path.trim_start().into(), row.into()))
    }

    fn unescape(text: &str) -> Value {
        let pieces: Vec<_> = text.split(r"\\").map(|piece| piece.replace('\\', "")).collect();
        pieces.join(r"\").into()
    }
}
