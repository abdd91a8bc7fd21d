//! How long to wait between two looks at CI.

use std::time::Duration;

const SECOND: Duration = Duration::from_secs(1);

/// Slow while CI cannot be near its end, and quick around the time that it `usual`ly takes.
pub fn pause(elapsed: Duration, usual: Option<Duration>) -> Duration {
    let Some(usual) = usual else { return (SECOND + elapsed / 10).min(15 * SECOND) };
    let near = SECOND / 2 + usual / 600 + elapsed.abs_diff(usual) / 10;
    let until_likely = (usual * 3 / 4).saturating_sub(elapsed);
    near.min(15 * SECOND).max(until_likely.min(30 * SECOND))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many looks it takes to see the end of CI, and how late the last one is.
    fn watch(takes: u32, usual: Option<u32>) -> (usize, Duration) {
        let usual = usual.map(|seconds| seconds * SECOND);
        let looks = std::iter::successors(Some(Duration::ZERO), |&at| Some(at + pause(at, usual) + SECOND / 4));
        let (count, at) = looks.enumerate().find(|(_, at)| *at >= takes * SECOND).unwrap();
        (count + 1, at - takes * SECOND)
    }

    #[test]
    fn five_minutes_of_ci_take_few_looks_and_its_end_is_seen_soon() {
        // The rest of a Run takes 12 of its 60 quota points.
        for takes in [240, 270, 300, 330, 360] {
            let (looks, late) = watch(takes, Some(300));
            assert!(looks <= 48 && late < 8 * SECOND, "{takes} s: {looks} looks, {late:?} late");
        }
        assert!(watch(300, None).0 <= 48);
    }
}
