/// Greets, and knows the machine's name.
#[brine_sdk::module(name = "{{name}}", requests = ["read:/etc/hostname"])]
mod module {
    use brine_sdk::{Result, files};

    /// Greet someone.
    #[function(read_only)]
    pub fn hello(#[default("world")] name: &str) -> String {
        format!("Hello, {name}!")
    }

    /// Return the name in /etc/hostname.
    #[function(read_only)]
    pub fn hostname() -> Result<String> {
        Ok(files::read_to_string("/etc/hostname")?.trim().to_owned())
    }
}

#[cfg(test)]
mod tests {
    use brine_sdk::testing::Host;

    use super::module;

    #[test]
    fn greets_by_name() {
        assert_eq!(module::hello("Brine"), "Hello, Brine!");
    }

    #[test]
    fn reads_the_hostname() {
        let _host = Host::new(&module::MODULE).file("/etc/hostname", "web1\n");
        assert_eq!(module::hostname().unwrap(), "web1");
    }
}
