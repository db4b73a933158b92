/// Greets, and reads one file.
#[brine_sdk::module(requests = ["read:/proc/sys/kernel/ostype"])]
mod greeter {
    use brine_sdk::{Result, files};

    /// Greet someone.
    #[function(read_only)]
    pub fn hello(#[default("world")] name: &str) -> String {
        format!("Hello, {name}!")
    }

    /// Return the kernel's name.
    #[function(read_only)]
    pub fn kernel() -> Result<String> {
        Ok(files::read_to_string("/proc/sys/kernel/ostype")?.trim().to_owned())
    }
}
