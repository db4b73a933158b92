//! The arguments of a call, and how they meet parameters.

use super::Object;
use crate::error::Result;
use crate::syntax::Name;

#[derive(Clone, Default)]
pub(crate) struct Arguments {
    pub positional: Vec<Object>,
    pub named: Vec<(Name, Object)>,
}

impl Arguments {
    /// A value for each parameter: [`Object::Omitted`] where the call has none.
    pub fn bind<const N: usize>(&self, parameters: [&str; N]) -> Result<[Object; N]> {
        let mut values = [const { Object::Omitted }; N];
        self.fill(&parameters, &mut values).map(|()| values)
    }

    fn fill(&self, parameters: &[&str], values: &mut [Object]) -> Result<()> {
        let (given, taken) = (self.positional.len(), parameters.len());
        let too_many = || format!("expected at most {taken} arguments, found {given}");
        values.get_mut(..given).ok_or_else(too_many)?.clone_from_slice(&self.positional);
        for (name, value) in &self.named {
            match parameters.iter().position(|parameter| *parameter == &**name) {
                Some(index) if index >= given => values[index] = value.clone(),
                Some(_) => return Err(format!("the argument `{name}` is given twice")),
                // With `**mapping` the name is data, so it is not repeated here.
                None => {
                    return Err(format!("the named arguments are: {}", parameters.join(", ")));
                }
            }
        }
        Ok(())
    }

    /// The only argument, which is required.
    pub fn one(&self) -> Result<Object> {
        match (self.positional.as_slice(), self.named.as_slice()) {
            ([only], []) | ([], [(_, only)]) => Ok(only.clone()),
            (positional, named) => {
                Err(format!("expected 1 argument, found {}", positional.len() + named.len()))
            }
        }
    }

    pub fn named(&self, wanted: &str) -> Object {
        let found = self.named.iter().find(|(name, _)| &**name == wanted);
        found.map_or(Object::Omitted, |(_, value)| value.clone())
    }

    /// Takes the first positional argument out.
    pub fn shift(&mut self) -> Object {
        if self.positional.is_empty() { Object::Omitted } else { self.positional.remove(0) }
    }
}

impl From<Vec<Object>> for Arguments {
    fn from(positional: Vec<Object>) -> Self {
        Self { positional, named: Vec::new() }
    }
}
