//! Ratios pooled over cases, with intervals from resampling the cases.

use serde::Serialize;

/// With fewer, resampling gives an interval that is far too narrow.
pub(super) const MIN_CASES: usize = 5;
const RESAMPLES: usize = 10_000;
const SEED: u64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(super) struct Estimate {
    /// `None` where there is nothing to divide by.
    pub value: Option<f64>,
    /// Of 95%. `None` where too few cases have something to divide by.
    pub interval: Option<[f64; 2]>,
}

impl Estimate {
    /// The sum of the cases' parts over the sum of their wholes.
    pub(super) fn pooled(cases: impl Iterator<Item = (f64, f64)>) -> Self {
        let cases: Vec<_> = cases.collect();
        let telling = cases.iter().filter(|(_, whole)| *whole > 0.0).count();
        Self {
            value: ratio(cases.iter().copied()),
            interval: (telling >= MIN_CASES).then(|| interval(&cases)).flatten(),
        }
    }
}

fn ratio(cases: impl Iterator<Item = (f64, f64)>) -> Option<f64> {
    let (part, whole) = cases.fold((0.0, 0.0), |sum, case| (sum.0 + case.0, sum.1 + case.1));
    (whole > 0.0).then(|| part / whole)
}

fn interval(cases: &[(f64, f64)]) -> Option<[f64; 2]> {
    let mut random = fastrand::Rng::with_seed(SEED);
    let mut resample = || ratio(cases.iter().map(|_| cases[random.usize(..cases.len())]));
    let mut ratios: Vec<f64> = (0..RESAMPLES).filter_map(|_| resample()).collect();
    ratios.sort_by(f64::total_cmp);
    let tail = ratios.len() / 40;
    Some([*ratios.get(tail)?, *ratios.iter().nth_back(tail)?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_are_pooled_and_few_cases_get_no_interval() {
        let few = [(1.0, 1.0), (1.0, 7.0), (0.0, 0.0), (0.0, 0.0), (0.0, 0.0)];
        assert_eq!(
            Estimate::pooled(few.into_iter()),
            Estimate { value: Some(0.25), interval: None }
        );
        assert_eq!(Estimate::pooled([(0.0, 0.0); 9].into_iter()).value, None);
    }

    #[test]
    fn the_interval_agrees_with_the_binomial_and_is_the_same_each_time() {
        let coins = || Estimate::pooled((0..100).map(|case| (f64::from(case % 2), 1.0)));
        let [low, high] = coins().interval.unwrap();
        assert!((low - 0.40).abs() < 0.011 && (high - 0.60).abs() < 0.011, "{low} {high}");
        assert_eq!(coins(), coins());
    }
}
