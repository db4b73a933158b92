//! Sessions with devices: their settings, SSH and TLS.
