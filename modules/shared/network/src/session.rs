//! The functions that `net` calls, and the life of a candidate.

use brine_sdk::driver::Driver;
use brine_sdk::{Map, Result, bail, ensure};

use crate::{Line, Network, Settings, Source};

/// Declares a driver for a [`Network`]: `driver! { mod name for Type { further functions } }`.
#[macro_export]
macro_rules! driver {
    ($(#[$($help:tt)*])* mod $name:ident for $device:ty { $($further:tt)* }) => {
        $(#[$($help)*])*
        #[brine_sdk::driver]
        mod $name {
            use brine_sdk::{Map, Result};
            use $crate::Network as _;
            use $crate::facts::{Addresses, ArpEntry, Facts, Interface, Neighbor, PerInterface};

            pub type Session = $crate::Session<$device>;

            /// Report whether the device answers.
            #[function(read_only)]
            pub fn connected(session: &mut Session) -> bool {
                session.device.is_alive()
            }

            /// Run commands, and return the output of each.
            pub fn cli(session: &mut Session, commands: Vec<String>) -> Result<Map> {
                session.cli(&commands)
            }

            /// Return the device's name, model, version and uptime.
            #[function(read_only)]
            pub fn facts(session: &mut Session) -> Result<Facts> {
                session.device.facts()
            }

            /// Return the state of each interface.
            #[function(read_only)]
            pub fn interfaces(session: &mut Session) -> Result<PerInterface<Interface>> {
                session.device.interfaces()
            }

            /// Return the IP addresses of each interface.
            #[function(read_only)]
            pub fn ipaddrs(session: &mut Session) -> Result<PerInterface<Addresses>> {
                session.device.addresses()
            }

            /// Return the ARP table.
            #[function(read_only)]
            pub fn arp(session: &mut Session) -> Result<Vec<ArpEntry>> {
                session.device.arp()
            }

            /// Return the LLDP neighbours on each interface.
            #[function(read_only)]
            pub fn lldp(session: &mut Session) -> Result<PerInterface<Vec<Neighbor>>> {
                session.device.lldp()
            }

            /// Return the running, startup or candidate configuration, or all of them.
            #[function(read_only)]
            pub fn config(session: &mut Session, #[default("all")] source: &str) -> Result<Map> {
                session.config(source)
            }

            /// Add to the candidate configuration, which ends with this job unless it is kept.
            pub fn load(
                session: &mut Session,
                #[sensitive] text: &str,
                #[default(false)] replace: bool,
            ) -> Result<()> {
                session.load(text, replace)
            }

            /// Keep the candidate for later jobs.
            pub fn keep(session: &mut Session) {
                session.keep();
            }

            /// Return what the candidate would change.
            #[function(read_only)]
            pub fn compare(session: &mut Session) -> Result<String> {
                session.compare()
            }

            /// Make the candidate the running configuration.
            pub fn commit(session: &mut Session) -> Result<Option<String>> {
                session.commit()
            }

            /// Drop the candidate.
            pub fn discard(session: &mut Session) -> Result<()> {
                session.discard()
            }

            /// Return to the configuration before the last commit.
            pub fn rollback(session: &mut Session) -> Result<()> {
                session.discard()?;
                session.device.configuration().rollback()
            }

            $($further)*
        }
    };
}

pub struct Session<N> {
    pub device: N,
    candidate: Candidate,
}

#[derive(Clone, Copy, PartialEq)]
enum Candidate {
    None,
    ForThisJob,
    Kept,
}

impl<N: Network> Session<N> {
    pub fn cli(&mut self, commands: &[String]) -> Result<Map> {
        // None runs unless all can.
        let lines: Vec<_> = commands.iter().map(|text| Line::new(text)).collect::<Result<_>>()?;
        let run =
            |(command, line): (&String, &Line)| Ok((command.into(), self.device.cli(line)?.into()));
        let outputs = commands.iter().zip(&lines).map(run).collect();
        // A later call in this job must not find itself in configuration mode either.
        let settled = self.device.settle();
        settled.and(outputs)
    }

    pub fn config(&mut self, wanted: &str) -> Result<Map> {
        let sources = [
            ("running", Source::Running),
            ("startup", Source::Startup),
            ("candidate", Source::Candidate),
        ];
        let is_known = wanted == "all" || sources.iter().any(|(name, _)| *name == wanted);
        ensure!(is_known, "source must be running, startup, candidate or all, not '{wanted}'");
        let read = |(name, source): (&str, Source)| {
            let exists = source != Source::Candidate || self.candidate != Candidate::None;
            let text = match exists && ["all", name].contains(&wanted) {
                true => self.device.configuration().text(source)?,
                false => String::new(),
            };
            ensure!(
                wanted != "startup" || name != wanted || !text.is_empty(),
                "the device shows no startup configuration"
            );
            Ok((name.into(), text.into()))
        };
        sources.into_iter().map(read).collect()
    }

    pub fn load(&mut self, text: &str, replace: bool) -> Result<()> {
        self.candidate = Candidate::ForThisJob;
        self.device.configuration().load(text, replace).inspect_err(|_| drop(self.discard()))
    }

    pub fn keep(&mut self) {
        if self.candidate == Candidate::ForThisJob {
            self.candidate = Candidate::Kept;
        }
    }

    pub fn compare(&mut self) -> Result<String> {
        match self.candidate {
            Candidate::None => Ok(String::new()),
            _ => self.device.configuration().compare(),
        }
    }

    pub fn commit(&mut self) -> Result<Option<String>> {
        if self.candidate == Candidate::None {
            bail!(
                "there is nothing to commit: what commit=False loads lasts only while a proxy \
                 keeps its session with the device"
            );
        }
        let diff = self.device.configuration().commit().inspect_err(|_| drop(self.discard()))?;
        self.candidate = Candidate::None;
        Ok(diff)
    }

    pub fn discard(&mut self) -> Result<()> {
        match std::mem::replace(&mut self.candidate, Candidate::None) {
            Candidate::None => Ok(()),
            _ => self.device.configuration().discard(),
        }
    }
}

impl<N: Network> Driver for Session<N> {
    fn open(settings: Map) -> Result<Self> {
        Ok(Self { device: N::open(&Settings::new(settings)?)?, candidate: Candidate::None })
    }

    fn alive(&mut self) -> bool {
        self.device.is_alive()
    }

    fn grains(&mut self) -> Result<Map> {
        self.device.grains()
    }

    fn settle(&mut self) -> bool {
        self.device.settle().is_ok()
            && (self.candidate == Candidate::Kept || self.discard().is_ok())
    }

    fn close(mut self) {
        // A device holds only a few candidates, so none is left behind if that can be helped.
        drop(self.discard());
    }
}
