//! What must hold of each parser, whatever its input.
//!
//! Each `check` panics if something does not hold, and otherwise says whether the parser accepted
//! the input. libFuzzer calls them from `../targets`, and the test here with `../seeds`.

pub mod arguments;
pub mod classic;
pub mod manifest;
pub mod messages;
pub mod netconf;
pub mod prompt;
pub mod roster;
pub mod target;
pub mod yaml;
pub mod zmtp;

use std::fmt::Debug;

/// `read` is given a size of piece, and must come to the same with any.
fn however_split<T: Debug + PartialEq>(input: &[u8], read: impl Fn(usize) -> T) -> T {
    let at_once = read(usize::MAX);
    for size in [1, 2 + input.len() % 13] {
        assert_eq!(read(size), at_once, "in pieces of {size}");
    }
    at_once
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    /// A seed that a parser no longer accepts has stopped leading the fuzzer anywhere.
    fn replay(target: &str, check: fn(&[u8]) -> bool) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../seeds").join(target);
        for seed in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let name = seed.file_name().into_string().unwrap();
            println!("{name}");
            let is_accepted = check(&fs::read(seed.path()).unwrap());
            assert_eq!(is_accepted, !name.starts_with("refused-"), "{name}");
        }
    }

    macro_rules! replay {
        ($($target:ident)*) => {$(
            #[test]
            fn $target() {
                replay(stringify!($target), crate::$target::check);
            }
        )*};
    }

    replay!(arguments classic manifest messages netconf prompt roster target yaml zmtp);
}
