//! The `test` module. It requests nothing, so it answers under any grants.

/// Functions for trying out a fleet, and for seeing how arguments arrive.
#[brine_sdk::module]
mod test {
    use std::time::Duration;

    use brine_sdk::{Context, Map, Result, Value, bail, map, random, set_retcode, time};
    use serde::Deserialize;
    use sha2::Digest;

    /// Return True, to show that the minion answers. This is no ICMP ping.
    ///
    ///     brine '*' test.ping
    #[function(read_only, immediate)]
    pub fn ping() -> bool {
        true
    }

    /// Return the text.
    ///
    ///     brine '*' test.echo 'two words'
    #[function(read_only)]
    pub fn echo(text: String) -> String {
        text
    }

    /// Return True.
    #[function(read_only, name = "true")]
    pub fn yes() -> bool {
        true
    }

    /// Return False.
    #[function(read_only, name = "false")]
    pub fn no() -> bool {
        false
    }

    /// Return the arguments as they arrived.
    ///
    ///     brine '*' test.arg 1 two '[3, 4]' colour=red
    #[function(read_only)]
    pub fn arg(#[variadic] args: Vec<Value>, #[keywords] kwargs: Map) -> Map {
        map! { "args" => args, "kwargs" => kwargs }
    }

    /// Return the arguments, without the keywords that start with two underscores.
    #[function(read_only)]
    pub fn arg_clean(#[variadic] args: Vec<Value>, #[keywords] mut kwargs: Map) -> Map {
        kwargs.retain(|name, _| !name.as_str().is_some_and(|name| name.starts_with("__")));
        arg(args, kwargs)
    }

    /// Return the type of each argument, as Python names it.
    #[function(read_only)]
    pub fn arg_type(#[variadic] mut args: Vec<Value>, #[keywords] mut kwargs: Map) -> Map {
        for value in args.iter_mut().chain(kwargs.values_mut()) {
            *value = format!("<class '{}'>", python_type(value)).into();
        }
        arg(args, kwargs)
    }

    /// Return the arguments, as Python would write them.
    #[function(read_only)]
    pub fn arg_repr(#[variadic] args: Vec<Value>, #[keywords] kwargs: Map) -> Map {
        let items: Vec<_> = args.iter().map(|item| item.repr().to_string()).collect();
        let comma = if items.len() == 1 { "," } else { "" };
        map! {
            "args" => format!("({}{comma})", items.join(", ")),
            "kwargs" => Value::Map(kwargs).repr().to_string(),
        }
    }

    /// Return the keywords as they arrived.
    #[function(read_only)]
    pub fn kwarg(#[keywords] kwargs: Map) -> Map {
        kwargs
    }

    /// Return the data, to see how an outputter shows it.
    #[function(read_only)]
    pub fn outputter(data: Value) -> Value {
        data
    }

    /// Wait for this many seconds, and return True.
    ///
    ///     brine '*' test.sleep 20
    pub fn sleep(length: Seconds) -> Result<bool> {
        let duration = Duration::try_from_secs_f64(length.0).ok();
        time::sleep(duration.context("the length must be 0 seconds or more")?);
        Ok(true)
    }

    /// Wait for up to `max` seconds, and return True.
    pub fn rand_sleep(#[default(60)] max: u64) -> bool {
        time::sleep(Duration::from_secs(random::up_to(max)));
        true
    }

    /// Return True, with this return code.
    #[function(read_only)]
    pub fn retcode(#[default(42)] code: i32) -> bool {
        set_retcode(code);
        true
    }

    /// Crash with this message, to show how a fault in a module is reported.
    #[function(read_only)]
    pub fn exception(#[default("Test Exception")] message: &str) {
        panic!("Exception: {message}");
    }

    /// Return the version of Brine that this module came with.
    #[function(read_only)]
    pub fn version() -> &'static str {
        env!("CARGO_PKG_VERSION")
    }

    /// Return the Fibonacci number at this position, up to 184, and the seconds that it took.
    #[function(read_only)]
    pub fn fib(num: u32) -> Result<(Value, f64)> {
        let start = time::monotonic();
        let (mut previous, mut current) = (1_i128, 0_i128);
        for _ in 0..num {
            let next = current.checked_add(previous);
            (previous, current) = (current, next.context("the position must be 184 or less")?);
        }
        let seconds = (time::monotonic() - start).as_secs_f64();
        Ok((Value::Int(current), seconds))
    }

    /// Return the hash of a random number from 0 to `size`.
    ///
    /// `hash_type` is md5, sha1, sha224, sha256, sha384 or sha512.
    #[function(read_only, alias = "rand_str")]
    pub fn random_hash(
        #[default(9_999_999_999)] size: u64,
        hash_type: Option<&str>,
    ) -> Result<String> {
        let number = random::up_to(size).to_string();
        Ok(match hash_type.unwrap_or("sha256") {
            "md5" => hex(&md5::Md5::digest(number)),
            "sha1" => hex(&sha1::Sha1::digest(number)),
            "sha224" => hex(&sha2::Sha224::digest(number)),
            "sha256" => hex(&sha2::Sha256::digest(number)),
            "sha384" => hex(&sha2::Sha384::digest(number)),
            "sha512" => hex(&sha2::Sha512::digest(number)),
            other => bail!("'{other}' is none of md5, sha1, sha224, sha256, sha384, sha512"),
        })
    }

    /// Not a bare `f64`, so that a job's record shows `120` as it was typed.
    #[derive(Deserialize)]
    pub struct Seconds(f64);

    fn hex(bytes: &[u8]) -> String {
        bytes.iter().map(|byte| format!("{byte:02x}")).collect()
    }

    fn python_type(value: &Value) -> &'static str {
        match value {
            Value::Null => "NoneType",
            Value::Bool(_) => "bool",
            Value::Int(_) => "int",
            Value::Float(_) => "float",
            Value::Str(_) => "str",
            Value::Bytes(_) => "bytes",
            Value::List(_) => "list",
            Value::Map(_) => "dict",
        }
    }
}

#[cfg(test)]
mod tests;
