//! The `alternatives` module, as far as formulas ask it while they render.

/// Which program stands behind a generic name, such as editor.
#[brine_sdk::module(requests = ["read:/etc/alternatives"])]
mod alternatives {
    use brine_sdk::{ErrorKind, Result, Value, ensure, files};

    /// Return the path that is chosen for a name, or False if there is none.
    ///
    ///     brine '*' alternatives.show_current editor
    #[function(read_only)]
    pub fn show_current(name: &str) -> Result<Value> {
        ensure!(!name.contains('/'), "an alternative has a name, such as editor, and no path");
        match files::read_link(&format!("/etc/alternatives/{name}")) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false.into()),
            target => Ok(target?.into()),
        }
    }

    /// Report whether `path` is chosen for a name.
    #[function(read_only)]
    pub fn check_installed(name: &str, path: &str) -> Result<bool> {
        Ok(show_current(name)?.as_str() == Some(path))
    }
}
