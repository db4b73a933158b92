/// Appends a line to a file for each result.
#[brine_sdk::returner(name = "{{name}}", requests = ["write:/tmp", "write:/var/log"])]
mod returner {
    use std::io::Write;

    use brine_sdk::returner::{Kind, Record};
    use brine_sdk::{Result, files};

    /// From config or pillar, as in `{{name}}.path: /var/log/results`.
    #[derive(serde::Deserialize)]
    pub struct Settings {
        pub path: String,
    }

    /// After an error the same records come again, with the same keys.
    pub fn deliver(records: &[Record], settings: Settings) -> Result<()> {
        let mut file = files::append(&settings.path)?;
        for record in records.iter().filter(|record| record.kind == Kind::Result) {
            file.write_all(format!("{} {}\n", record.key, record.data.repr()).as_bytes())?;
        }
        file.commit()
    }
}

#[cfg(test)]
mod tests {
    use brine_sdk::map;
    use brine_sdk::returner::{Kind, Record};
    use brine_sdk::testing::Host;

    use super::returner::{MODULE, Settings, deliver};

    #[test]
    fn a_result_becomes_a_line() {
        let host = Host::new(&MODULE).directory("/var/log");
        let record = Record {
            kind: Kind::Result,
            key: "k1".to_owned(),
            tag: String::new(),
            time: 0.0,
            data: map! { "return" => true }.into(),
        };
        deliver(&[record], Settings { path: "/var/log/results".to_owned() }).unwrap();
        assert_eq!(host.content("/var/log/results").unwrap(), "k1 {'return': True}\n");
    }
}
