//! Reading and writing XML, for drivers.
