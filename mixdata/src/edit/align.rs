//! Which items of an old list live on in a new one, so that they keep their comments.

/// Past this many insertions and removals the lists are paired by position, to bound the work.
const MAX_DISTANCE: usize = 512;

/// The positions of a longest run of equal items in order, by Myers' algorithm.
pub(super) fn common_items<T: PartialEq>(old: &[T], new: &[T]) -> Vec<(usize, usize)> {
    // `reach[d][k]` is how far into `old` one gets with `k` removals and `d - k` insertions.
    let mut reach: Vec<Vec<usize>> = Vec::new();
    for distance in 0..=MAX_DISTANCE {
        let mut row = Vec::with_capacity(distance + 1);
        for removals in 0..=distance {
            let (_, mut x) = step(&reach, distance, removals);
            let mut y = x + distance - 2 * removals;
            while x < old.len() && y < new.len() && old[x] == new[y] {
                (x, y) = (x + 1, y + 1);
            }
            row.push(x);
            if x >= old.len() && y >= new.len() {
                reach.push(row);
                return trace_back(&reach, removals);
            }
        }
        reach.push(row);
    }
    let same = old
        .iter()
        .rev()
        .zip(new.iter().rev())
        .take_while(|(old, new)| old == new);
    (1..=same.count())
        .rev()
        .map(|back| (old.len() - back, new.len() - back))
        .collect()
}

/// The best way to make one more change: the removals before it, and the place in `old` after it.
fn step(reach: &[Vec<usize>], distance: usize, removals: usize) -> (usize, usize) {
    let Some(above) = distance.checked_sub(1).map(|above| &reach[above]) else {
        return (0, 0);
    };
    if removals == 0 || (removals < distance && above[removals - 1] < above[removals]) {
        (removals, above[removals])
    } else {
        (removals - 1, above[removals - 1] + 1)
    }
}

fn trace_back(reach: &[Vec<usize>], mut removals: usize) -> Vec<(usize, usize)> {
    let mut pairs = Vec::new();
    for (distance, row) in reach.iter().enumerate().rev() {
        let (earlier, start) = step(reach, distance, removals);
        pairs.extend(
            (start..row[removals])
                .rev()
                .map(|x| (x, x + distance - 2 * removals)),
        );
        removals = earlier;
    }
    pairs.reverse();
    pairs
}
