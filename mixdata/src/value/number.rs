//! Exact 64-bit integers and floats under one name.

use std::cmp::Ordering;
use std::fmt;

/// An integer that fits `i64` or `u64`, or an `f64`.
///
/// Numbers compare by exact value: `1` equals `1.0`, but `9007199254740993` does not equal the
/// float nearest to it. A number may hold an infinity or NaN, which the writer refuses.
#[derive(Clone, Copy)]
pub struct Number(pub(crate) Repr);

#[derive(Clone, Copy)]
pub(crate) enum Repr {
    Unsigned(u64),
    /// Always below zero.
    Negative(i64),
    Float(f64),
}

impl Number {
    /// The value as an `i64`, if it is exactly a whole number in range.
    pub fn as_i64(self) -> Option<i64> {
        // Integers just below the range are read as the float -2^63. They must not pass for it.
        let whole = self.as_whole()?.try_into().ok();
        whole.filter(|&n| n != i64::MIN || !self.is_float())
    }

    /// The value as a `u64`, if it is exactly a whole number in range.
    pub fn as_u64(self) -> Option<u64> {
        self.as_whole()?.try_into().ok()
    }

    /// The nearest `f64`.
    #[inline]
    pub fn as_f64(self) -> f64 {
        match self.0 {
            Repr::Unsigned(n) => n as f64,
            Repr::Negative(n) => n as f64,
            Repr::Float(x) => x,
        }
    }

    /// Whether the number is held as a float, as `1.0` is and `1` is not.
    #[inline]
    pub fn is_float(self) -> bool {
        matches!(self.0, Repr::Float(_))
    }

    /// Whole floats beyond `i128` saturate, which keeps them outside every 64-bit range.
    fn as_whole(self) -> Option<i128> {
        match self.0 {
            Repr::Unsigned(n) => Some(n.into()),
            Repr::Negative(n) => Some(n.into()),
            Repr::Float(x) => (x.fract() == 0.0).then_some(x as i128),
        }
    }

    #[inline]
    pub(crate) fn spell(self, out: &mut impl fmt::Write) -> fmt::Result {
        match self.0 {
            Repr::Unsigned(n) => out.write_str(itoa::Buffer::new().format(n)),
            Repr::Negative(n) => out.write_str(itoa::Buffer::new().format(n)),
            Repr::Float(x) => out.write_str(zmij::Buffer::new().format(x)),
        }
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        // Rounding keeps order, so only a tie between an integer and another number needs more.
        match self.as_f64().partial_cmp(&other.as_f64())? {
            Ordering::Equal => Some(self.as_whole().cmp(&other.as_whole())),
            unequal => Some(unequal),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spell(f)
    }
}

impl fmt::Debug for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spell(f)
    }
}

impl From<u64> for Number {
    #[inline]
    fn from(n: u64) -> Self {
        Self(Repr::Unsigned(n))
    }
}

impl From<i64> for Number {
    fn from(n: i64) -> Self {
        Self(u64::try_from(n).map_or(Repr::Negative(n), Repr::Unsigned))
    }
}

impl From<f64> for Number {
    #[inline]
    fn from(x: f64) -> Self {
        Self(Repr::Float(x))
    }
}

impl From<f32> for Number {
    /// Keeps the short spelling (`0.1`, not `0.10000000149011612`) when it reads back the same.
    fn from(x: f32) -> Self {
        let short = zmij::Buffer::new().format(x).parse::<f64>().ok();
        Self::from(short.filter(|&short| short as f32 == x).unwrap_or(x.into()))
    }
}

macro_rules! widen {
    ($wide:ty: $($narrow:ty),*) => {$(
        impl From<$narrow> for Number {
            fn from(n: $narrow) -> Self {
                Self::from(n as $wide)
            }
        }
    )*};
}
widen!(u64: u8, u16, u32, usize);
widen!(i64: i8, i16, i32, isize);
