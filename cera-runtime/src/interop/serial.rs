//! How a generated field is serialised where serde has no way of its own: arrays of any length,
//! padded elements and `f16`. A [`Form`] mirrors the field's type, as in `Each<Unpadded<Half>>`.

use std::marker::PhantomData;

use half::f16;
pub use serde;
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Padded;

/// A way to show a `T` to serde.
pub trait Form<T> {
    /// What serde sees.
    type Shown: Serialize + DeserializeOwned;

    /// `value`, for serde.
    fn show(value: T) -> Self::Shown;

    /// The value that `shown` stands for.
    fn read<E: Error>(shown: Self::Shown) -> Result<T, E>;
}

/// As it is.
pub struct Same;

impl<T: Serialize + DeserializeOwned> Form<T> for Same {
    type Shown = T;

    fn show(value: T) -> T {
        value
    }

    fn read<E: Error>(shown: T) -> Result<T, E> {
        Ok(shown)
    }
}

/// An `f16` as a number.
pub struct Half;

impl Form<f16> for Half {
    type Shown = f32;

    fn show(value: f16) -> f32 {
        value.into()
    }

    fn read<E: Error>(shown: f32) -> Result<f16, E> {
        let value = f16::from_f32(shown);
        match value.is_infinite() && shown.is_finite() {
            true => Err(E::custom(format!("{shown} does not fit an f16"))),
            false => Ok(value),
        }
    }
}

/// An array as a sequence.
pub struct Each<F>(PhantomData<F>);

impl<T, F: Form<T>, const N: usize> Form<[T; N]> for Each<F> {
    type Shown = Vec<F::Shown>;

    fn show(value: [T; N]) -> Self::Shown {
        value.into_iter().map(F::show).collect()
    }

    fn read<E: Error>(shown: Self::Shown) -> Result<[T; N], E> {
        let items: Vec<T> = shown.into_iter().map(F::read).collect::<Result<_, E>>()?;
        let len = items.len();
        items.try_into().map_err(|_| E::invalid_length(len, &format!("{N} elements").as_str()))
    }
}

/// An element without its padding.
pub struct Unpadded<F>(PhantomData<F>);

impl<T: Copy, F: Form<T>, const N: usize> Form<Padded<T, N>> for Unpadded<F> {
    type Shown = F::Shown;

    fn show(padded: Padded<T, N>) -> F::Shown {
        F::show(padded.value)
    }

    fn read<E: Error>(shown: F::Shown) -> Result<Padded<T, N>, E> {
        F::read(shown).map(Padded::from)
    }
}

/// What `#[serde(with = …)]` names.
pub struct With<F>(PhantomData<F>);

impl<F> With<F> {
    /// Serialises `value` in the form `F`.
    pub fn serialize<T: Copy, S: Serializer>(value: &T, serializer: S) -> Result<S::Ok, S::Error>
    where
        F: Form<T>,
    {
        F::show(*value).serialize(serializer)
    }

    /// Deserialises a value from the form `F`.
    pub fn deserialize<'de, T, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error>
    where
        F: Form<T>,
    {
        F::read(Deserialize::deserialize(deserializer)?)
    }
}
