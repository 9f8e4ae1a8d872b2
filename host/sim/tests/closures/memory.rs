use hccl_sched_sim::*;

use crate::windows_only;

#[test]
fn unordered_stores_race_unless_their_values_are_equal() {
    windows_only(1, 4, |core| core.write(core.window(0), &[7u32])).assert_pass();
    let report = windows_only(1, 4, |core| core.write(core.window(0), &[core.index()]));
    assert!(report.assert_fails(Rule::DataRace).message.contains("bytes 0..4 of rank 0's window"), "{report}");
}

#[test]
fn a_store_past_the_window_names_the_size_that_would_do() {
    let report = windows_only(2, 1, |core| core.write(core.window(1) + core.window_bytes() - 4, &[0u64]));
    assert!(report.assert_fails(Rule::OutOfBounds).notes[0].contains("HCCL_BUFFSIZE=201"), "{report}");
}

#[test]
fn a_copy_passes_on_that_bytes_were_never_written() {
    let checked = Checker::new(Platform::A2).blocks(1).check(|rank| {
        let (x, y) = (rank.alloc("x", 1 << 30), rank.alloc("y", 1 << 30));
        rank.store(x, 1u32);
        rank.launch(KernelType::MixAiv10, |core| core.copy(y, x, 1 << 30));
        rank.expect(rank.load::<u32>(y) == 1, "the written word has arrived");
        rank.load::<u32>(y + 4);
    });
    let report = checked.unwrap();
    assert!(report.assert_fails(Rule::UninitialisedRead).message.contains("bytes 4..8 of `y`"), "{report}");
    assert_eq!(report.findings.len(), 1);
}

#[test]
fn a_scalar_store_that_crosses_cores_needs_a_flush() {
    for flushes in [true, false] {
        let report = windows_only(1, 2, |core| {
            if core.index() == 0 {
                core.store(core.window(0), 1);
                core.flush(core.window(0) + if flushes { 0 } else { 64 });
            }
            core.sync_all();
            core.load::<i32>(core.window(0));
        });
        report.assert_pass();
        assert_eq!(report.findings.iter().map(|finding| finding.rule).next(), (!flushes).then_some(Rule::MissingFlush));
    }
}

#[test]
fn ranks_are_ordered_across_launches_only_by_a_barrier() {
    let pass_on = |barrier: bool| {
        let checked = Checker::new(Platform::A2).blocks(1).check(|rank| {
            rank.launch(KernelType::MixAiv10, |core| core.write(core.window(1 - core.rank()), &[1]));
            if barrier {
                rank.barrier();
            }
            rank.launch(KernelType::MixAiv10, |core| {
                core.expect(core.load::<i32>(core.window(core.rank())) == 1, "it has arrived")
            });
        });
        checked.unwrap()
    };
    pass_on(true).assert_pass();
    pass_on(false).assert_fails(Rule::DataRace);
}

#[test]
fn a_store_of_an_equal_value_must_still_follow_the_uses_of_the_value_before() {
    // Whichever core the engine runs first, the other's store is not ordered after the first one's 3, or its load.
    for (first, loads) in [(0, false), (0, true), (1, false), (1, true)] {
        let report = windows_only(1, 2, |core| {
            if core.index() == first && loads {
                core.load::<i32>(core.window(0));
            } else if core.index() == first {
                core.write(core.window(0), &[3]);
            }
            core.write(core.window(0), &[5]);
        });
        report.assert_fails(Rule::DataRace);
    }
    windows_only(1, 3, |core| (0..3).for_each(|_| core.write(core.window(0), &[5]))).assert_pass();
}
