//! On a minion with this module and one whose name starts alike.

use brine_sdk::testing::Host;
use brine_sdk::{Value, map};

use crate::sys;

#[brine_sdk::module]
mod sysctl {
    /// Read one.
    pub fn get(_name: String, #[default(1)] _depth: u8, #[variadic] _more: Vec<u8>) {}

    pub fn get_all() {}
}

fn host() -> Host {
    Host::new(&sys::MODULE).module(&sysctl::MODULE)
}

#[test]
fn selects_by_module_function_or_glob() {
    let _host = host();
    let functions = |name: &str| sys::list_functions(&[name.to_owned()]).unwrap();
    assert_eq!(functions("sysctl"), ["sysctl.get", "sysctl.get_all"]);
    assert_eq!(functions("sysctl.get"), ["sysctl.get"]);
    assert_eq!(functions("*.doc"), ["sys.doc"]);
    assert!(functions("sy").is_empty());
    let modules = |names: &[String]| Vec::from_iter(sys::list_modules(names).unwrap());
    assert_eq!(modules(&[]), ["sys", "sysctl"]);
    assert_eq!(modules(&["sys".to_owned()]), ["sys"]);
}

#[test]
fn describes_a_function() {
    let _host = host();
    let help = "sysctl.get(name, depth=1, *more)\n\nRead one.";
    let doc = sys::doc(&["sysctl.get".to_owned()]).unwrap();
    assert_eq!(doc, map! { "sysctl.get" => help });
    let spec = Value::from(sys::argspec("sysctl".to_owned()).unwrap());
    assert_eq!(
        spec.to_string(),
        "{'sysctl.get': {'args': ['name', 'depth'], 'defaults': [1], 'varargs': True, \
         'kwargs': None}, 'sysctl.get_all': {'args': None, 'defaults': None, 'varargs': None, \
         'kwargs': None}}"
    );
}
