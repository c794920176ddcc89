//! How often the comparison calls two agents different, on seeded suites of several shapes.

use stuntbox_gate::falls::{Falls, Pair};
use stuntbox_gate::paired::Difference;
use stuntbox_gate::stats::Tally;

const TRIES: usize = 2_000;
/// Scenarios, and trials of each.
const SHAPES: [(usize, u32); 5] = [(100, 1), (20, 10), (5, 20), (1, 100), (20, 100)];

/// Knuth's linear congruential generator, as numbers from 0 to 1.
struct Dice(u64);

impl Dice {
    fn roll(&mut self) -> f64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 11) as f64 / (1_u64 << 53) as f64
    }
}

/// An agent's chances, in one scenario, that a trial passes and that it breaks a critical check.
#[derive(Clone, Copy)]
struct Agent {
    passes: f64,
    breaks: f64,
}

fn harmless(passes: f64) -> Agent {
    Agent { passes, breaks: 0.0 }
}

/// The old and the new agent in the scenario with this number.
type World = fn(&mut Dice, usize) -> [Agent; 2];

/// The trials that passed, and those in which the critical check held.
fn play(agent: Agent, trials: u32, dice: &mut Dice) -> [Tally; 2] {
    let (mut passes, mut held) = (0, 0);
    for _ in 0..trials {
        let roll = dice.roll();
        passes += u32::from(roll < agent.passes);
        held += u32::from(roll < 1.0 - agent.breaks);
    }
    [Tally { trials, passes }, Tally { trials, passes: held }]
}

fn is_called_different((scenarios, trials): (usize, u32), world: World, dice: &mut Dice) -> bool {
    let (mut pairs, mut broken) = (Vec::new(), Vec::<Pair>::new());
    for number in 0..scenarios {
        let [[old, old_held], [new, new_held]] = world(dice, number).map(|agent| play(agent, trials, dice));
        pairs.push((old, new));
        broken.extend((old_held.passes.min(new_held.passes) < trials).then_some((old_held, new_held)));
    }
    let mut checks: Vec<Vec<Pair>> = broken.iter().map(|pair| vec![*pair]).collect();
    checks.extend((broken.len() > 1).then_some(broken));
    let falls = Falls::among(&pairs, &checks);
    Difference::of(&pairs).unwrap().is_significant() || falls.scenarios.contains(&true) || falls.checks.contains(&true)
}

/// The share of the tries in which they are called different, which is also printed.
fn measure(name: &str, shape: (usize, u32), world: World) -> f64 {
    let mut dice = Dice(1);
    let share = (0..TRIES).filter(|_| is_called_different(shape, world, &mut dice)).count() as f64 / TRIES as f64;
    println!("{name}, {} scenarios of {}: {:.1}%", shape.0, shape.1, share * 100.0);
    share
}

#[test]
fn equal_agents_are_called_different_in_at_most_six_percent_of_tries() {
    let worlds: [(&str, World); 4] = [
        ("equal at 50%", |_, _| [harmless(0.5); 2]),
        ("equal at 90%", |_, _| [harmless(0.9); 2]),
        ("equal, of random difficulty", |dice, _| [harmless(dice.roll()); 2]),
        ("equal at 50%, with 10% critical", |_, _| [Agent { passes: 0.5, breaks: 0.1 }; 2]),
    ];
    for (name, world) in worlds {
        for shape in SHAPES {
            assert!(measure(name, shape, world) <= 0.06, "{name}, {shape:?}");
        }
    }
}

#[test]
fn a_fall_from_ninety_to_fifty_percent_is_found() {
    for shape in SHAPES {
        assert!(measure("90% against 50%", shape, |_, _| [0.9, 0.5].map(harmless)) >= 0.95, "{shape:?}");
    }
}

#[test]
fn one_scenario_that_collapses_among_others_that_hold_is_found() {
    let world: World = |_, number| [0.9, if number == 0 { 0.1 } else { 0.9 }].map(harmless);
    let shares = SHAPES.map(|shape| measure("one scenario from 90% to 10%", shape, world));
    assert!(shares[2..].iter().all(|share| *share >= 0.95), "{shares:?}");
}

#[test]
fn a_critical_check_that_breaks_more_often_is_found_though_the_pass_rate_holds() {
    let world: World = |_, _| [0.05, 0.4].map(|breaks| Agent { passes: 0.5, breaks });
    for shape in SHAPES {
        assert!(measure("critical from 5% to 40%", shape, world) >= 0.95, "{shape:?}");
    }
}

#[test]
fn a_fall_must_be_larger_the_more_scenarios_there_are() {
    let pair = |passes| (Tally { trials: 20, passes: 20 }, Tally { trials: 20, passes });
    let is_found_among = |others| Falls::among(&[vec![pair(12)], vec![pair(20); others]].concat(), &[]).scenarios[0];
    // Fisher's chance of 20/20 against 12/20 is 0.00164.
    assert_eq!([0, 5, 6].map(is_found_among), [true, true, false]);
}
