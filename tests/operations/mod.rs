//! Keeping a fleet running: the doctor, metrics, logs, signals and help.

mod doctor;
mod help;
mod limits;
mod metrics;
mod privacy;
mod signals;
