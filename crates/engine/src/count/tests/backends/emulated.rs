//! What only an emulator can show: failures, allocations, and when a GPU is taken.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use safecount_core::number::Interval;

use super::super::{encloses, oracle};
use super::boxes::assert_covers;
use super::methods::counted_on;
use super::{MEMORY, Target, balanced, holds};
use crate::backend::{Backend, Bounding, Devices, Emulator, Fault, Strata};
use crate::count::Method;

const FAULTS: [Fault; 3] = [Fault::Passing, Fault::Lasting, Fault::Memory];

fn demanded(memory: usize) -> (Arc<Emulator>, Devices) {
    let emulator = Emulator::new(false);
    let devices = Devices::emulated(&emulator, Some(Backend::Cuda), memory, 0.0).unwrap();
    (emulator, devices)
}

#[test]
fn a_failure_at_any_call_loses_no_box() {
    let case = balanced(&[2, 6, 3], 2);
    let (program, rate) = (case.program(), oracle::solve(&case).rate);
    let whole = Bounding {
        whole_boxes: true,
        ..Bounding::default()
    };
    // So little memory makes the host and the device exchange boxes several times.
    let run = |fault: Option<(usize, Fault)>| {
        let (emulator, devices) = demanded(6000);
        let first = emulator.calls();
        fault.inspect(|&(calls, fault)| emulator.fail_after(calls, fault));
        let mut dispatcher = devices.dispatcher(program.clone(), whole, 1 << 20);
        let mut share = Interval::UNIT;
        for _ in 0..18 {
            let refinement = dispatcher.refine(&|| false);
            assert!(holds(&refinement, &rate), "{fault:?}: {refinement:?}");
            assert_eq!(
                refinement.share.intersect(share),
                refinement.share,
                "{fault:?}"
            );
            share = refinement.share;
        }
        let calls = emulator.calls() - first;
        // A frontier that lacked a box, or had one twice, would in the end exclude the rate.
        while devices.has_fallen_back() && share.width() > 2e-3 {
            let refinement = dispatcher.refine(&|| false);
            assert!(
                holds(&refinement, &rate) && refinement.open > 0,
                "{fault:?}: {refinement:?}"
            );
            share = refinement.share;
        }
        assert_covers(&dispatcher.take_frontier(), &rate);
        (calls, devices.has_fallen_back())
    };
    let (calls, has_fallen_back) = run(None);
    assert!(calls > 100 && !has_fallen_back, "{calls} calls");
    for call in 0..calls {
        assert!(run(Some((call, Fault::Passing))).1);
        if call % 8 == 0 {
            assert!(run(Some((call, Fault::Lasting))).1);
            run(Some((call, Fault::Memory)));
        }
    }
}

#[test]
fn a_failure_redoes_nothing_if_the_frontier_can_be_read_and_little_if_not() {
    let program = balanced(&[3, 5, 4, 3], 1).program();
    for (fault, kept) in [(Fault::Passing, 1.0), (Fault::Lasting, 0.25)] {
        let (emulator, devices) = demanded(MEMORY);
        let mut dispatcher = devices.dispatcher(program.clone(), Bounding::default(), 1 << 26);
        let before = std::iter::repeat_with(|| dispatcher.refine(&|| false))
            .find(|it| it.open > 1500)
            .unwrap();
        emulator.fail_after(0, fault);
        let after = dispatcher.refine(&|| true);
        assert!(devices.has_fallen_back() && after.share == before.share);
        assert!(
            after.open as f64 >= kept * before.open as f64,
            "{fault:?}: {after:?}"
        );
    }
}

#[test]
fn a_failure_at_any_call_changes_no_sample() {
    let (program, cube) = (
        balanced(&[3, 5, 4, 3], 1).program(),
        Arc::new(Strata::cube(3)),
    );
    let sample = |devices: &Devices| {
        devices
            .dispatcher(program.clone(), Bounding::default(), 0)
            .sample(&cube, 3, 10..900, 300, &|| false)
    };
    let reference = sample(&Target::Cpu.open(0));
    for (fault, call) in FAULTS
        .into_iter()
        .flat_map(|fault| (0..30).map(move |call| (fault, call)))
    {
        let (emulator, devices) = demanded(13_000);
        emulator.fail_after(call, fault);
        assert_eq!(sample(&devices), reference, "{fault:?} at {call}");
        assert!(
            devices.has_fallen_back() || (fault == Fault::Memory && call > 5),
            "{fault:?} at {call}"
        );
    }
}

#[test]
fn counts_survive_a_failure_and_say_where_they_ran() {
    let case = balanced(&[3, 5, 4, 3], 1);
    let rate = oracle::solve(&case).rate;
    for method in [Method::Prove, Method::Sample] {
        for (call, backend) in [(0, Backend::Cpu), (30, Backend::Cuda)] {
            let (emulator, devices) = demanded(MEMORY);
            emulator.fail_after(call, Fault::Lasting);
            let report = counted_on(&devices, &case, method, 0.01);
            assert!(
                encloses(&report, &rate) && devices.has_fallen_back(),
                "{report:?}"
            );
            assert_eq!(report.backend, backend);
        }
    }
}

#[test]
fn allocations_stay_under_any_limit_and_are_freed() {
    let case = balanced(&[3, 5, 4, 3], 1);
    let rate = oracle::solve(&case).rate;
    for (limit, fits) in [(16, false), (1500, false), (20_000, true), (100_000, true)] {
        let (emulator, devices) = demanded(limit);
        for method in [Method::Prove, Method::Sample] {
            assert!(encloses(&counted_on(&devices, &case, method, 0.02), &rate));
        }
        assert_eq!(devices.has_fallen_back(), !fits, "{limit}");
        drop(devices);
        let (left, peak) = emulator.bytes();
        assert!(
            left == 0 && peak <= limit,
            "{left} left and {peak} at most of {limit}"
        );
    }
}

#[test]
fn later_dispatchers_allocate_nothing() {
    let (program, cube) = (
        balanced(&[3, 5, 4, 3], 1).program(),
        Arc::new(Strata::cube(3)),
    );
    let (emulator, devices) = demanded(MEMORY);
    let allocations = [0; 4].map(|_| {
        let mut dispatcher = devices.dispatcher(program.clone(), Bounding::default(), 1 << 20);
        (0..5).for_each(|_| _ = dispatcher.refine(&|| false));
        dispatcher.sample(&cube, 0, 0..200, 1, &|| false).unwrap();
        emulator.allocations()
    });
    assert_eq!(allocations[1], allocations[3]);
}

#[test]
fn an_abort_is_heard_between_the_launches_of_a_round() {
    let program = balanced(&[400, 110, 2], 1).program();
    let (_, devices) = demanded(MEMORY);
    let mut dispatcher = devices.dispatcher(
        program,
        Bounding {
            propagation: crate::backend::Propagation::Interval,
            whole_boxes: true,
        },
        1 << 26,
    );
    let before = std::iter::repeat_with(|| dispatcher.refine(&|| false))
        .find(|it| it.open > 200)
        .unwrap();
    let asked = AtomicUsize::new(0);
    let after = dispatcher.refine(&|| asked.fetch_add(1, Ordering::Relaxed) > 1);
    assert!(
        (1..before.open / 2).contains(&(after.open - before.open)),
        "{before:?} {after:?}"
    );
    assert!(dispatcher.refine(&|| false).open > after.open && !devices.has_fallen_back());
    assert_eq!(dispatcher.take_frontier().strata().unwrap().share, 1.0);
}

#[test]
fn a_gpu_that_fails_the_probe_is_refused_or_passed_over() {
    let case = balanced(&[2, 6, 3], 2);
    for (fault, reason) in [
        (Fault::Silent, "known answer"),
        (Fault::Lasting, "injected"),
    ] {
        let emulator = Emulator::new(false);
        emulator.fail_after(0, fault);
        let error = Devices::emulated(&emulator, Some(Backend::Cuda), MEMORY, 0.0)
            .err()
            .unwrap();
        assert!(error.to_string().contains(reason), "{error}");
        let devices = Devices::emulated(&emulator, None, MEMORY, 0.0).unwrap();
        assert_eq!(
            counted_on(&devices, &case, Method::Prove, 0.01).backend,
            Backend::Cpu
        );
    }
}

#[test]
fn without_a_demand_only_large_work_goes_to_the_gpu() {
    let case = balanced(&[3, 5, 4, 3], 1);
    let (program, rate) = (case.program(), oracle::solve(&case).rate);
    let threshold = 100.0 * program.box_work() as f64;
    let emulator = Emulator::new(true);
    let open = || Devices::emulated(&emulator, None, MEMORY, threshold).unwrap();

    let devices = open();
    let mut dispatcher = devices.dispatcher(program.clone(), Bounding::default(), 1 << 20);
    let mut refinement = dispatcher.refine(&|| false);
    while refinement.bounded < 100 {
        assert_eq!((emulator.calls(), devices.used()), (0, Backend::Cpu));
        refinement = dispatcher.refine(&|| false);
    }
    for _ in 0..3 {
        let next = dispatcher.refine(&|| false);
        assert!(holds(&next, &rate) && next.share.width() < refinement.share.width());
        refinement = next;
    }
    assert_eq!(
        (devices.used(), devices.has_fallen_back()),
        (Backend::Cuda, false)
    );
    assert_covers(&dispatcher.take_frontier(), &rate);

    let (devices, cube) = (open(), Arc::new(Strata::cube(3)));
    let mut dispatcher = devices.dispatcher(program, Bounding::default(), 0);
    for (samples, backend) in [(1000, Backend::Cpu), (30_000, Backend::Cuda)] {
        dispatcher
            .sample(&cube, 0, 0..samples, 0, &|| false)
            .unwrap();
        assert_eq!(devices.used(), backend);
    }
}
