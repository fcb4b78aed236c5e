//! Affine functions with exact coefficients.

use safecount_core::number::Rational;

/// `constant` plus a factor times each variable. The terms are sorted, distinct and not zero.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Form {
    pub terms: Vec<(usize, Rational)>,
    pub constant: Rational,
}

impl Form {
    /// Puts terms in order, and adds up those of one variable.
    pub(crate) fn new(mut terms: Vec<(usize, Rational)>, constant: Rational) -> Self {
        terms.sort_by_key(|term| term.0);
        terms.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            if same {
                kept.1 += &next.1;
            }
            same
        });
        terms.retain(|term| !term.1.is_zero());
        Self { terms, constant }
    }

    pub(crate) fn constant(constant: Rational) -> Self {
        Self {
            terms: Vec::new(),
            constant,
        }
    }

    pub(crate) fn variable(variable: usize) -> Self {
        Self {
            terms: vec![(variable, Rational::ONE)],
            constant: Rational::ZERO,
        }
    }

    /// The variable, if this form is nothing but one.
    pub(crate) fn as_variable(&self) -> Option<usize> {
        match &self.terms[..] {
            [(variable, factor)] if factor.is_one() && self.constant.is_zero() => Some(*variable),
            _ => None,
        }
    }

    pub(crate) fn shares_variable(&self, other: &Self) -> bool {
        let has = |variable| self.terms.binary_search_by_key(variable, |it| it.0).is_ok();
        other.terms.iter().any(|term| has(&term.0))
    }

    pub(crate) fn plus(&self, other: &Self) -> Self {
        Self::new(
            [&self.terms[..], &other.terms].concat(),
            &self.constant + &other.constant,
        )
    }

    pub(crate) fn times(&self, factor: &Rational) -> Self {
        let terms = self
            .terms
            .iter()
            .map(|(variable, own)| (*variable, own * factor));
        Self::new(terms.collect(), &self.constant * factor)
    }
}
