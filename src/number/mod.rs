//! Arithmetic that accounts for its own rounding.

pub(crate) mod rational;

pub(crate) use rational::Rational;
