use super::*;
use crate::model::BuiltIn;
use crate::units::Nanos;
use proptest::prelude::*;
use statrs::distribution::{ChiSquared, ContinuousCDF};

fn route(work: Work, how: BuiltIn, chunks: u64, round: u64) -> Route {
    let workload = Workload { work, how: BuiltIn { chunk: Some(Bytes(1)), ..how }, ..Workload::default() };
    Route::new(&workload, chunks, 0, Seeds { lab: 81, round }).unwrap()
}

fn drawing(pattern: Pattern, reads: u64) -> BuiltIn {
    BuiltIn { pattern, reads: Some(reads), skew: Some(0.99), ..BuiltIn::default() }
}

fn places(route: &Route, lanes: usize) -> Vec<u64> {
    (0..lanes).flat_map(|lane| Vec::from_iter(route.share(lane, lanes).steps().map(|step| step.place))).collect()
}

fn visits(route: &Route) -> Vec<u64> {
    let mut visits = vec![0; route.places.end as usize];
    route.steps().for_each(|step| visits[step.place as usize] += 1);
    visits
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), cases: 128, ..Default::default() })]
    #[test]
    fn the_lanes_together_visit_each_byte_once(size in 0u64..20_000, offset in 0u64..100, chunk in prop::option::of(1u64..5000), lanes in 1usize..5, random: bool, mixed: bool) {
        let pattern = if random { Pattern::Random } else { Pattern::Sequential };
        let how = BuiltIn { chunk: chunk.map(Bytes), threads: lanes as u32, pattern, ..BuiltIn::default() };
        let workload = Workload { work: if mixed { Work::Mixed } else { Work::Xor }, offset: Bytes(offset), how, ..Workload::default() };
        let route = Route::new(&workload, offset + size, 0, Seeds::default()).unwrap();
        let mut visited = Vec::new();
        for share in (0..lanes).map(|lane| route.share(lane, lanes)) {
            prop_assert!(share.steps().all(|step| share.extent().start <= step.span.start && step.span.end <= share.extent().end));
            visited.extend(share.steps().flat_map(|step| step.span));
        }
        visited.sort_unstable();
        prop_assert!(visited.into_iter().eq(offset..offset + size));
    }

    #[test]
    fn the_last_write_of_a_sweep_that_goes_round_is_the_one_that_its_steps_give(chunks in 1u64..20, steps in 0u64..70, lanes in 1usize..4) {
        let whole = route(Work::Write, BuiltIn { duration: Some(Nanos(1)), ..BuiltIn::default() }, chunks, 0);
        for share in (0..lanes).map(|lane| whole.share(lane, lanes).cut_to(steps)) {
            for place in share.places.clone() {
                let last = share.steps().filter(|step| step.place == place).last();
                prop_assert_eq!(share.last_writes()(place), last.map(|step| step.number));
            }
        }
    }
}

#[test]
fn more_reads_than_chunks_go_round_in_a_new_order_each_lap() {
    let places = places(&route(Work::Xor, drawing(Pattern::Random, 250), 100, 0), 1);
    let sorted = |lap: &[u64]| Vec::from_iter(std::collections::BTreeSet::from_iter(lap.iter().copied()));
    assert_eq!(places.len(), 250);
    assert!(sorted(&places[..100]).into_iter().eq(0..100) && sorted(&places[100..200]).into_iter().eq(0..100));
    assert_ne!(places[..100], places[100..200]);
}

#[test]
fn a_round_has_its_own_offsets_and_they_are_the_same_for_any_number_of_threads() {
    for pattern in [Pattern::Random, Pattern::Uniform, Pattern::Zipf] {
        let in_round = |round| route(Work::Xor, drawing(pattern, 700), 300, round);
        assert_eq!(places(&in_round(1), 1), places(&in_round(1), 3));
        assert_ne!(places(&in_round(1), 1), places(&in_round(2), 1));
    }
}

#[test]
fn the_hottest_chunks_are_scattered_and_stay_the_same_from_round_to_round() {
    let hottest = |round| {
        let visits = visits(&route(Work::Xor, drawing(Pattern::Zipf, 20_000), 1000, round));
        let mut places = Vec::from_iter(0..1000);
        places.sort_by_key(|place| std::cmp::Reverse(visits[*place]));
        [places[0], places[1], places[2]]
    };
    assert_eq!(hottest(1), hottest(2));
    assert!(hottest(1).windows(2).all(|pair| pair[0].abs_diff(pair[1]) > 1));
}

#[test]
fn uniform_draws_fit_chance_which_is_less_even_than_laps() {
    let visits = visits(&route(Work::Xor, drawing(Pattern::Uniform, 50_000), 500, 0));
    let statistic: f64 = visits.iter().map(|seen| (*seen as f64 - 100.0).powi(2) / 100.0).sum();
    let chance = ChiSquared::new(499.0).unwrap().sf(statistic);
    assert!((0.001..0.999).contains(&chance), "{chance}");
}

#[test]
fn a_mixed_route_has_its_share_of_reads() {
    for (share, expected) in [(0.0, 0..1), (0.7, 6850..7150), (1.0, 10_000..10_001)] {
        let route = route(Work::Mixed, BuiltIn { read_share: Some(share), ..BuiltIn::default() }, 10_000, 0);
        assert!(expected.contains(&route.steps().filter(|step| !step.writes).count()), "{share}");
    }
}
