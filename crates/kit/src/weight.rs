//! The size of JSON values, for the limits.

use std::ops::AddAssign;

use serde_json::{Map, Value};

/// How large values are: as JSON text, which users can reckon with, and in memory, which a list
/// of zeros fills 36 times as fast.
#[derive(Debug, Clone, Copy, Default)]
pub struct Weight {
    pub text: usize,
    pub memory: usize,
}

impl Weight {
    pub fn of<'a>(values: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut weight = Self::default();
        for value in values {
            weight.add(value);
        }
        weight
    }

    pub fn add_text(&mut self, text: &str) {
        self.text += text.len() + 3;
        self.memory += text.len();
    }

    /// Returns how many lists and objects deep the value goes.
    #[inline]
    pub fn add(&mut self, value: &Value) -> usize {
        self.memory += size_of::<Value>();
        match value {
            Value::String(text) => self.add_text(text),
            Value::Array(list) => return self.add_list(list),
            Value::Object(map) => return self.add_object(map),
            _ => self.text += 4,
        }
        0
    }

    fn add_list(&mut self, list: &[Value]) -> usize {
        self.text += 3;
        1 + list.iter().map(|item| self.add(item)).max().unwrap_or(0)
    }

    fn add_object(&mut self, map: &Map<String, Value>) -> usize {
        self.text += 3;
        self.memory += map.len() * (size_of::<String>() + 2 * size_of::<usize>());
        map.keys().for_each(|key| self.add_text(key));
        1 + map.values().map(|item| self.add(item)).max().unwrap_or(0)
    }
}

impl AddAssign for Weight {
    fn add_assign(&mut self, other: Self) {
        self.text += other.text;
        self.memory += other.memory;
    }
}
