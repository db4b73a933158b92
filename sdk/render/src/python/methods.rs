//! The methods of lists and mappings.

use super::index::offset;
use super::strings::STRING_METHODS;
use super::{Arguments, Dict, Heap, List, Object};
use crate::error::Result;

const LIST_METHODS: &str = "append clear copy count extend index insert pop remove reverse sort";
const DICT_METHODS: &str = "clear copy get items keys pop popitem setdefault update values";

impl Object {
    pub fn has_method(&self, name: &str) -> bool {
        let names = match self {
            Self::Str(_) => STRING_METHODS,
            Self::Bytes(_) => "decode",
            Self::List(_) => LIST_METHODS,
            Self::Tuple(_) => "count index",
            Self::Dict(_) => DICT_METHODS,
            _ => return false,
        };
        names.as_bytes().split(|&byte| byte == b' ').any(|known| known == name.as_bytes())
    }
}

impl Heap {
    /// Calls a method that `receiver` [has](Object::has_method).
    pub fn method(&self, receiver: &Object, name: &str, arguments: &Arguments) -> Result<Object> {
        self.scan(receiver)?;
        match receiver {
            Object::List(list) | Object::Tuple(list) => self.list_method(list, name, arguments),
            Object::Dict(dict) => self.dict_method(dict, name, arguments),
            Object::Bytes(bytes) => {
                Ok(str::from_utf8(bytes).map_err(|_| "the bytes are not UTF-8")?.into())
            }
            other => self.string_method(other.str()?, name, arguments),
        }
    }

    fn list_method(&self, list: &List, name: &str, arguments: &Arguments) -> Result<Object> {
        let length = list.borrow().len();
        let find = || -> Result<usize> {
            Ok(self
                .position(&list.borrow(), &arguments.one()?)?
                .ok_or("the item is not in the list")?)
        };
        match name {
            "append" => self.push(&mut list.borrow_mut(), arguments.one()?)?,
            "extend" => {
                let more = self.items(&arguments.one()?)?;
                self.grow(more.len(), length + more.len())?;
                list.borrow_mut().extend(more);
            }
            "insert" => {
                let [index, item] = arguments.bind(["index", "object"])?;
                let index = index.int()?;
                let at = offset(index, length).unwrap_or(if index < 0 { 0 } else { length });
                self.grow(1, length + 1).and(self.visit((length - at) / 8))?;
                list.borrow_mut().insert(at, item);
            }
            "pop" => {
                let [index] = arguments.bind(["index"])?;
                let at = offset(index.or(-1).int()?, length).ok_or("the list has no such item")?;
                return self.visit((length - at) / 8).map(|()| list.borrow_mut().remove(at));
            }
            "remove" => {
                let at = find()?;
                self.visit((length - at) / 8)?;
                list.borrow_mut().remove(at);
            }
            "index" => return find().map(Object::from),
            "count" => {
                let (wanted, mut count) = (arguments.one()?, 0);
                for item in list.borrow().iter() {
                    count += usize::from(self.equal(item, &wanted)?);
                }
                return Ok(count.into());
            }
            "sort" => {
                let [reverse] = arguments.bind(["reverse"])?;
                let keyed: Vec<_> =
                    list.borrow().iter().map(|item| (item.clone(), item.clone())).collect();
                list.replace(self.sort(&keyed, reverse.truth()?)?);
            }
            "reverse" => self.visit(length).map(|()| list.borrow_mut().reverse())?,
            "clear" => list.borrow_mut().clear(),
            _copy => return self.list(list.borrow().clone()),
        }
        Ok(Object::None)
    }

    fn dict_method(&self, dict: &Dict, name: &str, arguments: &Arguments) -> Result<Object> {
        match name {
            "items" => self.list(self.pairs(dict)?),
            "keys" => self.list(self.items(&Object::Dict(dict.clone()))?),
            "values" => self.list(dict.borrow().values().cloned().collect()),
            "update" => self.update(dict, arguments).map(|()| Object::None),
            "copy" => self.new_dict(&vec![Object::Dict(dict.clone())].into()).map(Object::Dict),
            "clear" => {
                dict.borrow_mut().clear();
                Ok(Object::None)
            }
            "popitem" => {
                let (key, value) = dict.borrow_mut().pop().ok_or("the mapping is empty")?;
                self.tuple(vec![self.import(&key)?, value])
            }
            "pop" => {
                let [key, default] = arguments.bind(["key", "default"])?;
                let key = self.key(&key)?;
                self.visit(dict.borrow().len() / 8)?;
                match dict.borrow_mut().shift_remove(&key).unwrap_or(default) {
                    Object::Omitted => Err("the key is not in the mapping".into()),
                    value => Ok(value),
                }
            }
            get_or_setdefault => {
                let [key, default] = arguments.bind(["key", "default"])?;
                if let Some(value) = self.get(dict, &key)? {
                    return Ok(value);
                }
                let default = default.or(Object::None);
                if get_or_setdefault == "setdefault" {
                    self.insert(dict, self.key(&key)?, default.clone())?;
                }
                Ok(default)
            }
        }
    }

    /// Python's `dict(...)`.
    pub fn new_dict(&self, arguments: &Arguments) -> Result<Dict> {
        let dict = self.dict()?;
        self.update(&dict, arguments).map(|()| dict)
    }

    pub fn update(&self, dict: &Dict, arguments: &Arguments) -> Result<()> {
        for source in &arguments.positional {
            if let Object::Dict(source) = source {
                for (key, value) in self.entries(source)? {
                    self.insert(dict, self.key(&key)?, value)?;
                }
                continue;
            }
            for pair in self.items(source)? {
                let [key, value] = &self.items(&pair)?[..] else {
                    return Err("expected a mapping, or pairs of key and value".into());
                };
                self.insert(dict, self.key(key)?, value.clone())?;
            }
        }
        let mut named = arguments.named.iter();
        named.try_for_each(|(name, value)| self.insert(dict, (&**name).into(), value.clone()))
    }
}
