//! The modules that come with Brine, built from `modules/` by this crate's build script.

/// Each module's component, in the order of their names.
pub static MODULES: &[&[u8]] = include!(concat!(env!("OUT_DIR"), "/modules.rs"));

/// Their SHA-256 digests, so that a command need not read all modules to run one.
pub static DIGESTS: &[[u8; 32]] = include!(concat!(env!("OUT_DIR"), "/digests.rs"));

/// A module that no fleet has until someone pushes it.
pub static EXAMPLE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/brine-module-greeter.wasm"));

#[cfg(test)]
mod tests {
    use brine_registry::Component;

    fn components() -> impl Iterator<Item = Component> {
        let inspect = |bytes: &&[u8]| Component::inspect(bytes.to_vec()).unwrap();
        super::MODULES.iter().map(inspect)
    }

    #[test]
    fn the_digests_are_the_modules() {
        let digests: Vec<_> = components().map(|component| component.digest().0).collect();
        assert_eq!(digests, super::DIGESTS);
    }

    #[test]
    fn every_function_has_help() {
        for component in components() {
            let manifest = component.manifest();
            for function in &manifest.functions {
                let name = format!("{}.{}", manifest.name, function.name);
                assert!(!function.help.is_empty(), "{name} has no doc comment");
            }
        }
    }

    #[test]
    fn a_module_imports_only_what_it_uses() {
        let test = components().find(|module| module.manifest().name.as_str() == "test");
        let test = test.unwrap();
        let interfaces = test.interfaces().iter();
        let mut needs = interfaces.flat_map(|interface| interface.capabilities());
        assert_eq!(needs.next(), None);
    }

    #[test]
    fn no_module_names_a_folder_of_the_building_machine() {
        let checkout = env!("CARGO_MANIFEST_DIR").trim_end_matches("host/bundled");
        for component in components() {
            let text = String::from_utf8_lossy(component.bytes());
            for folder in [checkout, "/.cargo/", "/.rustup/"] {
                assert!(!text.contains(folder), "{}", component.manifest().name);
            }
        }
    }
}
