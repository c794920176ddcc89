//! Giving each of several things a place that suits it, where first come, first served is not enough.

use std::collections::{HashMap, HashSet, VecDeque};

/// Places as many things as can be placed. `wishes[thing]` lists the places that suit it, and
/// `room[place]` is how many things the place takes. Returns each thing's place.
pub fn assign(wishes: &[Vec<usize>], room: &[usize]) -> Vec<Option<usize>> {
    assign_by_kind(&Vec::from_iter(0..wishes.len()), wishes, room)
}

/// As [`assign`], where many things have the same wishes: those of a thing are `wishes[kinds[thing]]`.
pub fn assign_by_kind(kinds: &[usize], wishes: &[Vec<usize>], room: &[usize]) -> Vec<Option<usize>> {
    let mut places = vec![None; kinds.len()];
    let mut held: Vec<Vec<usize>> = vec![Vec::new(); room.len()];
    // A full place stays full, so each kind's wishes are gone through only once for one with room.
    let mut with_room: Vec<_> = wishes.iter().map(|list| list.iter().copied().peekable()).collect();
    // What a failed search reached can never free up room, so no later search enters it.
    let (mut closed, mut is_stuck) = (vec![false; room.len()], vec![false; wishes.len()]);
    for thing in 0..kinds.len() {
        // For each place reached: the thing that would move there.
        let (mut mover, mut followed) = (HashMap::new(), HashSet::new());
        let mut queue = VecDeque::from([thing]);
        let mut free = None;
        while let Some(next) = queue.pop_front() {
            let kind = kinds[next];
            while with_room[kind].next_if(|&place| held[place].len() >= room[place]).is_some() {}
            if let Some(&place) = with_room[kind].peek() {
                mover.insert(place, next);
                free = Some(place);
                break;
            } else if is_stuck[kind] || !followed.insert(kind) {
                continue;
            }
            for &place in wishes[kind].iter().filter(|&&place| !closed[place]) {
                mover.entry(place).or_insert_with(|| {
                    queue.extend(&held[place]);
                    next
                });
            }
        }
        if free.is_none() {
            mover.keys().for_each(|&place| closed[place] = true);
            followed.into_iter().for_each(|kind| is_stuck[kind] = true);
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
