//! Medians, percentiles and geometric means.

/// The middle value, or the mean of the two middle ones. `None` if there are none.
pub(crate) fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let upper = values.get(values.len() / 2)?;
    Some((values[(values.len() - 1) / 2] + upper) / 2.0)
}

/// The least and the greatest value.
pub(crate) fn range(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
    values.into_iter().fold((f64::INFINITY, 0.0), widen)
}

/// The least of the `sorted` values that `per_mille` thousandths of them do not exceed.
pub(crate) fn percentile(sorted: &[u64], per_mille: usize) -> u64 {
    sorted[(sorted.len() * per_mille).div_ceil(1000) - 1]
}

pub(crate) fn geometric_mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    (values.map(f64::ln).sum::<f64>() / count).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn summaries_match_worked_examples() {
        assert_eq!(median([9.0, 1.0, 2.0]), Some(2.0));
        assert_eq!(median([9.0, 1.0, 2.0, 4.0]), Some(3.0));
        assert_eq!(median([]), None);
        assert!((geometric_mean([0.5, 8.0].into_iter()) - 2.0).abs() < 1e-12);
        let sorted: Vec<u64> = (1..=2000).collect();
        assert_eq!([500, 990, 999].map(|rank| percentile(&sorted, rank)), [1000, 1980, 1998]);
    }
}
