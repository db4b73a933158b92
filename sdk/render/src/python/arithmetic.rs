//! Binary operators.

use super::{Heap, Object, append, repeat};
use crate::error::Result;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
    Concat,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
}

const DIVISION_BY_ZERO: &str = "division by zero";

impl Heap {
    pub fn binary(&self, operator: Operator, left: &Object, right: &Object) -> Result<Object> {
        use Operator::*;
        Ok(Object::Bool(match operator {
            Equal => self.equal(left, right)?,
            NotEqual => !self.equal(left, right)?,
            Less => self.order(left, right)?.is_some_and(|order| order.is_lt()),
            LessOrEqual => self.order(left, right)?.is_some_and(|order| order.is_le()),
            Greater => self.order(left, right)?.is_some_and(|order| order.is_gt()),
            GreaterOrEqual => self.order(left, right)?.is_some_and(|order| order.is_ge()),
            In => self.contains(right, left)?,
            NotIn => !self.contains(right, left)?,
            _ => return self.admit(self.compute(operator, left.defined()?, right.defined()?)?),
        }))
    }

    fn compute(&self, operator: Operator, left: &Object, right: &Object) -> Result<Object> {
        use Object::{Bool, Int, List, Str, Tuple};
        use Operator::*;
        let like = |model: &Object, items| match model {
            Tuple(_) => self.tuple(items),
            _ => self.list(items),
        };
        match (operator, left, right) {
            (Concat, ..) | (Add, Str(_), Str(_)) => {
                let mut text = self.text(left)?.to_string();
                append(&mut text, &self.text(right)?).map(|()| text.into())
            }
            (Add, List(_), List(_)) | (Add, Tuple(_), Tuple(_)) => {
                like(left, [self.items(left)?, self.items(right)?].concat())
            }
            (Multiply, Str(text), times @ (Int(_) | Bool(_)))
            | (Multiply, times @ (Int(_) | Bool(_)), Str(text)) => {
                Ok(repeat(text, times.count()?)?.into())
            }
            (Multiply, items @ (List(_) | Tuple(_)), times @ (Int(_) | Bool(_)))
            | (Multiply, times @ (Int(_) | Bool(_)), items @ (List(_) | Tuple(_))) => {
                let length = items.len()?.saturating_mul(times.count()?);
                self.grow(0, length)?;
                like(items, self.items(items)?.iter().cycle().take(length).cloned().collect())
            }
            (Remainder, Str(template), _) => Ok(self.percent_format(template, right)?.into()),
            _ => match (left.as_int().zip(right.as_int()), left.as_float().zip(right.as_float())) {
                (Some((a, b)), _) if operator != Divide && (operator != Power || b >= 0) => {
                    integers(operator, a, b).map(Int)
                }
                (_, Some((a, b))) => floats(operator, a, b).map(Object::Float),
                _ => Err(format!("this operator cannot take {} and {}", left.kind(), right.kind())),
            },
        }
    }
}

fn integers(operator: Operator, a: i128, b: i128) -> Result<i128> {
    // Python rounds a quotient down, where Rust rounds it toward zero.
    let rounds_up = || a.checked_rem(b).is_some_and(|rest| rest != 0 && (rest < 0) != (b < 0));
    let result = match operator {
        Operator::Add => a.checked_add(b),
        Operator::Subtract => a.checked_sub(b),
        Operator::Multiply => a.checked_mul(b),
        Operator::Power => u32::try_from(b).ok().and_then(|exponent| a.checked_pow(exponent)),
        _ if b == 0 => return Err(DIVISION_BY_ZERO.into()),
        Operator::FloorDivide => {
            a.checked_div(b).map(|quotient| quotient - i128::from(rounds_up()))
        }
        _ => a.checked_rem(b).map(|rest| if rounds_up() { rest + b } else { rest }),
    };
    result.ok_or_else(|| "an integer would need more than 128 bits".into())
}

fn floats(operator: Operator, a: f64, b: f64) -> Result<f64> {
    let remainder = || match a % b {
        0.0 => 0.0_f64.copysign(b),
        rest if (rest < 0.0) != (b < 0.0) => rest + b,
        rest => rest,
    };
    Ok(match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Power if a == 0.0 && b < 0.0 => return Err(DIVISION_BY_ZERO.into()),
        Operator::Power => a.powf(b),
        _ if b == 0.0 => return Err(DIVISION_BY_ZERO.into()),
        Operator::Divide => a / b,
        Operator::FloorDivide => ((a - remainder()) / b).round(),
        _ => remainder(),
    })
}
