//! The page's part on plugins, marketplaces and settings.

use std::cmp::Reverse;

use crate::model::{PackageReport, PackageRow, Result, Verdict};
use crate::report::style::thousands;
use crate::store::Run;

const MOST_SHOWN: usize = 200;

pub(super) struct Packages {
    /// `2 dangerous, 40 safe`. Empty if there are none.
    pub tally: String,
    /// Those that are not `safe`, the worst first.
    pub flagged: Vec<PackageReport>,
    pub left_out: u64,
}

impl Packages {
    pub fn of(run: &Run) -> Result<Self> {
        let mut rows = run.rows_if_any(|_: &PackageRow| true)?;
        rows.sort_by_key(|row| Reverse(row.verdict));
        let count = |alike: &[PackageRow]| {
            format!("{} {}", thousands(alike.len() as u64), Verdict::name_of(alike[0].verdict))
        };
        let tally = rows.chunk_by(|a, b| a.verdict == b.verdict).map(count).collect::<Vec<_>>().join(", ");
        rows.retain(|row| row.verdict > Some(Verdict::Safe));
        let shown: foldhash::HashSet<&String> =
            rows.iter().take(MOST_SHOWN).map(|row| &row.package_id).collect();
        let mut flagged = run.packages(|row| shown.contains(&row.package_id))?;
        flagged.sort_by_key(|report| Reverse(report.package.verdict));
        Ok(Self { tally, left_out: (rows.len() - flagged.len()) as u64, flagged })
    }
}
