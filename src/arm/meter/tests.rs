use super::*;
use crate::model::BuiltIn;
use std::time::Duration;

const MILLISECOND: u64 = 1_000_000;

/// A thousand operations a second for 200 ms, of which one stalls.
fn paced_with_a_stall(at: u64, stall: Duration) -> Meter {
    let how = BuiltIn { duration: Some(Nanos(200 * MILLISECOND)), ..BuiltIn::default() };
    let mut meter =
        Meter::new(&Workload { how, ..Workload::default() }, Effort::default(), Some(Timetable::new(1000.0, 0, 1)));
    meter.clock = Clock(Instant::now());
    while let Some(began) = meter.start_operation() {
        assert!(meter.clock.now() >= (meter.steps - 1) * MILLISECOND, "an operation began before it was due");
        if meter.operations == at {
            std::thread::sleep(stall);
        }
        meter.end_call(CallKind::Write);
        meter.end_operation(began, 1);
    }
    meter.enter_backlog();
    meter
}

fn slower_than(meter: &Meter, kind: CallKind, milliseconds: u64) -> u64 {
    meter.times[kind as usize].count_between(milliseconds * MILLISECOND, LONGEST_CALL)
}

#[test]
fn a_stall_shows_in_every_operation_that_it_delayed() {
    let meter = paced_with_a_stall(0, Duration::from_millis(100));
    assert!(slower_than(&meter, CallKind::Operation, 50) >= 49);
    assert!(slower_than(&meter, CallKind::Write, 50) < 5);
}

#[test]
fn so_does_a_stall_that_outlasts_the_sample() {
    let meter = paced_with_a_stall(0, Duration::from_millis(300));
    assert_eq!(meter.operations, 1);
    assert!(slower_than(&meter, CallKind::Operation, 99) >= 150);
}

#[test]
fn threads_take_turns_and_together_keep_the_rate() {
    let lanes = [0, 1, 2].map(|lane| Timetable::new(1000.0, lane, 3));
    let mut due: Vec<Moment> = lanes.iter().flat_map(|lane| (0..4).map(|operation| lane.due(operation))).collect();
    due.sort_unstable();
    assert!(due.into_iter().eq((0..12).map(|operation| operation * MILLISECOND)));
    assert_eq!(lanes.iter().map(|lane| lane.due_before(1000 * MILLISECOND)).sum::<u64>(), 1000);
}

#[test]
fn quick_operations_that_turn_slow_overrun_a_duration_by_only_a_few() {
    let how = BuiltIn { duration: Some(Nanos(20 * MILLISECOND)), ..BuiltIn::default() };
    let mut meter = Meter::new(&Workload { how, ..Workload::default() }, Effort::default(), None);
    let mut late = 0;
    while let Some(began) = meter.start_operation() {
        late += u32::from(meter.clock.now() >= 20 * MILLISECOND);
        if meter.operations > 100 {
            std::thread::sleep(Duration::from_millis(10));
        }
        meter.end_call(CallKind::Read);
        meter.end_operation(began, 1);
    }
    assert!(meter.clock.now() >= 20 * MILLISECOND && late <= READINGS_SKIPPED + 1, "{late}");
}
