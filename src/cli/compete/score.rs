//! Scores, and answers that cannot all be right.

use safecount::Verdict;
use serde::Serialize;

use super::Row;
use super::job::Run;
use super::solver::Solver;

#[derive(Serialize)]
pub struct SolverScore<'a> {
    pub rank: usize,
    pub solver: &'a str,
    /// The instances that it decided, but for those against a known answer.
    pub score: usize,
    pub safe: usize,
    pub r#unsafe: usize,
    /// The instances of its score that no other solver scored on.
    pub unique: usize,
    /// Its answers against a known one.
    pub wrong: usize,
    /// Over the instances of its score.
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
    /// For each of those, the time that breaks ties; the shortest first.
    #[serde(skip)]
    pub times: Vec<f64>,
}

#[derive(PartialEq, Serialize)]
pub struct Contradiction<'a> {
    pub policy: &'a str,
    pub property: &'a str,
    pub known: Verdict,
    /// The solvers that gave each answer.
    pub safe: Vec<&'a str>,
    pub r#unsafe: Vec<&'a str>,
}

impl Row<'_> {
    fn is_wrong(&self, run: &Run) -> bool {
        let known = self.instance.known;
        ![known, run.verdict].contains(&Verdict::Unknown) && known != run.verdict
    }

    fn scores(&self, run: &Run) -> bool {
        run.verdict != Verdict::Unknown && !self.is_wrong(run)
    }
}

/// The highest score first, and among equal ones the least time.
pub fn scores<'a>(solvers: &'a [Solver], rows: &[Row], by_wall: bool) -> Vec<SolverScore<'a>> {
    let total = |(index, solver): (usize, &'a Solver)| {
        let scored: Vec<&Row> = rows
            .iter()
            .filter(|row| row.scores(&row.runs[index]))
            .collect();
        let runs = || scored.iter().map(|row| &row.runs[index]);
        let is_alone = |row: &&&Row| row.runs.iter().filter(|run| row.scores(run)).count() == 1;
        let total = |by_wall| runs().fold(0.0, |sum, run| sum + run.seconds(by_wall));
        let mut times: Vec<f64> = runs().map(|run| run.seconds(by_wall)).collect();
        times.sort_by(f64::total_cmp);
        SolverScore {
            rank: 0,
            solver: &solver.name,
            score: scored.len(),
            safe: runs().filter(|run| run.verdict == Verdict::Safe).count(),
            r#unsafe: runs().filter(|run| run.verdict == Verdict::Unsafe).count(),
            unique: scored.iter().filter(is_alone).count(),
            wrong: rows
                .iter()
                .filter(|row| row.is_wrong(&row.runs[index]))
                .count(),
            cpu_seconds: total(false),
            wall_seconds: total(true),
            times,
        }
    };
    let mut scores: Vec<_> = solvers.iter().enumerate().map(total).collect();
    let time = |it: &SolverScore| it.times.iter().sum::<f64>();
    scores.sort_by(|a, b| b.score.cmp(&a.score).then(time(a).total_cmp(&time(b))));
    (1..).zip(&mut scores).for_each(|(rank, it)| it.rank = rank);
    scores
}

/// A row may have runs of the first solvers only.
pub fn contradictions<'a>(
    solvers: &'a [Solver],
    rows: impl Iterator<Item = &'a Row<'a>>,
) -> Vec<Contradiction<'a>> {
    let mut found = Vec::new();
    for row in rows {
        let saying = |verdict| {
            let agreeing = solvers
                .iter()
                .zip(&row.runs)
                .filter(|it| it.1.verdict == verdict);
            agreeing.map(|it| it.0.name.as_str()).collect::<Vec<_>>()
        };
        let own = Contradiction {
            policy: &row.instance.names[0],
            property: &row.instance.names[1],
            known: row.instance.known,
            safe: saying(Verdict::Safe),
            r#unsafe: saying(Verdict::Unsafe),
        };
        let is_split = !own.safe.is_empty() && !own.r#unsafe.is_empty();
        if (is_split || row.runs.iter().any(|run| row.is_wrong(run))) && !found.contains(&own) {
            found.push(own);
        }
    }
    found
}
