//! Keeping a fleet running: the doctor, metrics, logs, signals and help.

mod doctor;
mod help;
mod metrics;
mod privacy;
mod signals;
