//! What one rendering may use, includes and imports counted in.

/// Statements and expressions evaluated. Going over 8 items or 128 bytes is a step too.
pub const MAX_STEPS: usize = 5_000_000;
/// A template, its output, or any one string.
pub const MAX_TEXT_BYTES: usize = 16 << 20;
/// Items in any one list.
pub const MAX_ITEMS: usize = 1_000_000;
/// All the strings, lists and mappings that are made, whether or not they are kept.
pub const MAX_DATA_BYTES: usize = 256 << 20;
/// Tags inside tags and brackets inside brackets, in the source.
pub const MAX_NESTING: usize = 100;
/// Tags, expressions, macro calls and includes that are under way at once.
pub const MAX_RECURSION: usize = 300;
/// Lists and mappings inside each other, when they are printed, compared or handed over.
pub const MAX_DATA_DEPTH: usize = 100;
