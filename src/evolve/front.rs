//! The Pareto front: versions that are best on some validation case and that no other beats throughout.

/// One version's fitness on each case. `None` where a trial gave no score.
pub type Fitness = [Option<f64>];

/// The mean of `new - old` over the cases that both have a score for.
pub fn gain(new: &Fitness, old: &Fitness) -> Option<f64> {
    mean(new.iter().zip(old).filter_map(|(new, old)| Some((*new)? - (*old)?)))
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

/// For each version, the number of cases on which it is best; 0 if it is off the front.
pub fn wins(versions: &[&Fitness]) -> Vec<usize> {
    let is_no_worse = |a: &Fitness, b: &Fitness| a.iter().zip(b).all(|(a, b)| a >= b);
    let count = |(index, own): (usize, &&Fitness)| {
        // Of two equal versions the later stays: it has also mended a training case.
        let beats = |(at, other): (usize, &&Fitness)| is_no_worse(other, own) && (other != own || at > index);
        if versions.iter().enumerate().any(beats) {
            return 0;
        }
        (0..own.len()).filter(|&case| versions.iter().all(|other| own[case] >= other[case])).count()
    };
    versions.iter().enumerate().map(count).collect()
}

/// Picks a version from the front, in proportion to its wins.
pub fn pick(versions: &[&Fitness], random: u64) -> usize {
    let tickets =
        wins(versions).into_iter().enumerate().flat_map(|(index, wins)| std::iter::repeat_n(index, wins));
    let tickets: Vec<usize> = tickets.collect();
    random.checked_rem(tickets.len() as u64).map_or(0, |ticket| tickets[ticket as usize])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_specialist_stays_on_the_front_beside_a_better_all_rounder() {
        let scores = [[0.0, 0.0, 50.0], [100.0, 100.0, 50.0], [0.0, 0.0, 100.0], [100.0, 100.0, 50.0]]
            .map(|row| row.map(Some));
        let versions: Vec<&Fitness> = scores.iter().map(|row| &row[..]).collect();
        assert_eq!(wins(&versions), [0, 0, 1, 2]);
        assert_eq!([0, 1, 2].map(|random| pick(&versions, random)), [2, 3, 3]);
    }

    #[test]
    fn a_missing_score_is_neither_a_gain_nor_a_loss() {
        assert_eq!(gain(&[Some(80.0), None, Some(9.0)], &[Some(50.0), Some(100.0), None]), Some(30.0));
        assert_eq!(gain(&[None], &[Some(1.0)]), None);
    }
}
