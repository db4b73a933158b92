//! A driver's life: one session with one device, from `open` to `close`.

use std::any::Any;
use std::cell::RefCell;

use brine_value::{from_msgpack, to_msgpack};

use crate::export::report_panics;
use crate::host::types::Reply;
use crate::{Map, Module, Result, Value};

/// What the type `Session` of a `#[driver]` implements.
pub trait Driver: Sized + 'static {
    /// `settings` is the device's `proxy` pillar without its credentials, and with its `id`.
    fn open(settings: Map) -> Result<Self>;

    /// Whether the device still answers. After a no, the host closes the session.
    fn alive(&mut self) -> bool;

    fn grains(&mut self) -> Result<Map>;

    /// Runs after each job, also a failed one: what it left half done must not reach the next.
    /// After a no, the host closes the session.
    fn settle(&mut self) -> bool {
        true
    }

    /// The host hangs up afterwards.
    fn close(self) {}
}

#[doc(hidden)]
#[macro_export]
macro_rules! __export_driver {
    ($module:ident, $session:ident) => {
        #[allow(dead_code)]
        const _: fn() -> $crate::__private::Slot<$session> = $crate::__private::Slot::default;

        #[cfg(target_arch = "wasm32")]
        const _: () = {
            use ::std::{result::Result, string::String, vec::Vec};
            use $crate::__private::Slot;
            use $crate::__private::driver_bindings::{self as bindings, exports::brine::driver};

            struct Component;

    ::std::thread_local!(static SLOT: Slot<$session> = Slot::default());

            impl driver::session::Guest for Component {
                fn open(settings: Vec<u8>) -> Result<(), String> {
                    SLOT.with(|slot| slot.open(&settings))
                }

                fn alive() -> bool {
                    SLOT.with(|slot| slot.with($crate::driver::Driver::alive).unwrap_or(false))
                }

                fn grains() -> Result<Vec<u8>, String> {
                    SLOT.with(Slot::grains)
                }

                fn settle() -> bool {
                    SLOT.with(|slot| slot.with($crate::driver::Driver::settle).unwrap_or(false))
                }

                fn close() {
                    SLOT.with(Slot::close)
                }
            }

            impl driver::functions::Guest for Component {
                fn call(
                    function: String,
                    arguments: Vec<u8>,
                ) -> Result<driver::functions::Reply, String> {
                    SLOT.with(|slot| slot.call(&$module, &function, &arguments))
                }
            }

    bindings::export_driver!(Component with_types_in bindings);
        };
    };
}

/// Holds the session between the host's calls.
#[doc(hidden)]
pub struct Slot<D: Driver>(RefCell<Option<D>>);

impl<D: Driver> Slot<D> {
    pub fn open(&self, settings: &[u8]) -> Result<(), String> {
        report_panics();
        let Ok(Value::Map(settings)) = from_msgpack(settings) else {
            return Err("the settings are not a map".to_owned());
        };
        self.0.replace(Some(D::open(settings).map_err(|error| error.to_string())?));
        Ok(())
    }

    pub fn with<T>(&self, action: impl FnOnce(&mut D) -> T) -> Result<T, String> {
        self.0.borrow_mut().as_mut().map(action).ok_or_else(|| "the driver is not open".to_owned())
    }

    pub fn grains(&self) -> Result<Vec<u8>, String> {
        let grains = self.with(D::grains)?.map_err(|error| error.to_string())?;
        to_msgpack(&grains).map_err(|error| error.to_string())
    }

    pub fn call(&self, module: &Module, function: &str, arguments: &[u8]) -> Result<Reply, String> {
        self.with(|session| module.serve(function, arguments, session))?
    }

    pub fn close(&self) {
        self.0.take().into_iter().for_each(D::close);
    }
}

impl<D: Driver> Default for Slot<D> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

#[doc(hidden)]
pub fn session<D: Driver>(held: &mut dyn Any) -> Result<&mut D, String> {
    held.downcast_mut().ok_or_else(|| "this function needs its driver's session".to_owned())
}
