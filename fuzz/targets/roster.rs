#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    brine_fuzz_checks::roster::check(input);
});
