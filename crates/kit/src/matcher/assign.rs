//! Giving each of several things a place that suits it, where first come, first served is not enough.

use std::collections::VecDeque;

/// Places as many things as can be placed. `wishes[thing]` lists the places that suit it, and
/// `room[place]` is how many things the place takes. Returns each thing's place.
pub fn assign(wishes: &[Vec<usize>], room: &[usize]) -> Vec<Option<usize>> {
    let mut places = vec![None; wishes.len()];
    let mut held: Vec<Vec<usize>> = vec![Vec::new(); room.len()];
    // A place that a failed search reached can never free up room, so no later search enters it.
    let mut closed = vec![false; room.len()];
    for thing in 0..wishes.len() {
        // For each place reached: the thing that would move there.
        let mut mover = std::collections::HashMap::new();
        let mut queue = VecDeque::from([thing]);
        let mut free = None;
        'search: while let Some(next) = queue.pop_front() {
            if let Some(&place) = wishes[next].iter().find(|&&place| held[place].len() < room[place]) {
                mover.insert(place, next);
                free = Some(place);
                break 'search;
            }
            for &place in wishes[next].iter().filter(|&&place| !closed[place]) {
                mover.entry(place).or_insert_with(|| {
                    queue.extend(&held[place]);
                    next
                });
            }
        }
        if free.is_none() {
            mover.keys().for_each(|&place| closed[place] = true);
        }
        while let Some((place, &moving)) = free.and_then(|place| Some((place, mover.get(&place)?))) {
            held[place].push(moving);
            free = places[moving].replace(place);
            if let Some(left) = free {
                held[left].retain(|&other| other != moving);
            }
        }
    }
    places
}
