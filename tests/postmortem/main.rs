//! The post-mortem on made-up dumps and on damaged ones. The command line's tests try them on the model's dumps.

mod exercise;
mod hangs;

use std::collections::HashSet;
use std::mem::discriminant;

#[test]
fn no_dump_breaks_the_decoders() {
    let (mut random, mut standings) = (fastrand::Rng::with_seed(7), HashSet::new());
    for _ in 0..4000 {
        let mut bytes = vec![0; random.usize(..600)];
        random.fill(&mut bytes);
        standings.extend(exercise::exercise(&bytes).iter().map(|area| discriminant(&area.standing)));
    }
    assert!(standings.len() >= 9, "the dumps reach only {} kinds of standing", standings.len());
}
