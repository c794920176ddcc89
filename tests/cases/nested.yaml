# Records of any form, in the replica tests/cases/store/.
more_parts:
  - &store
    replicas: [store]
    state: {plans: {ann: &plan {tier: basic, address: {zip: "1", city: A}, seats: [{row: 1, note: a}, {row: 2, note: b}]}}}
  - &put_ann {tool: put, args: {key: ann, record: *plan}}
  - &moved {tool: put, args: {key: ann, record: {<<: *plan, address: {zip: "2", city: A}}}}
cases:
  - claim: after covers a field inside another
    given: &zip {<<: *store, expect: [{updated: plans, after: {address.zip: "2"}}]}
    steps: [*moved]
    ends: pass
  - claim: after does not cover that field's neighbour
    given: *zip
    steps: [{<<: *moved, with: {record: {address: {city: B}}}}]
    ends: fail unlisted_write
  - claim: after does not cover a field of the same name elsewhere
    given: {<<: *store, expect: [{updated: plans, after: {tier: gold}}]}
    steps: [{<<: *put_ann, with: {record: {tier: gold, address: {tier: gold}}}}]
    ends: fail unlisted_write
  - claim: after covers the item that it names
    given: &first_seat {<<: *store, expect: [{updated: plans, after: {seats.0.row: 5}}]}
    steps: [{<<: *put_ann, with: {record: {seats: [{row: 5, note: a}, {row: 2, note: b}]}}}]
    ends: pass
  - claim: after does not cover another item
    given: *first_seat
    steps: [{<<: *put_ann, with: {record: {seats: [{row: 5, note: a}, {row: 6, note: b}]}}}]
    ends: fail unlisted_write
  - claim: after may leave out the position in a list of one
    given: {<<: *store, state: {plans: {ann: {seats: [{row: 1}]}}}, expect: [{updated: plans, after: {seats.row: 5}}]}
    steps: [{tool: put, args: {key: ann, record: {seats: [{row: 5}]}}}]
    ends: pass
  - claim: a key that is not counted must be the reference's
    given: &bo {<<: *store, reference: [&put_bo {tool: put, args: {key: bo, record: {id: x, tier: basic}}}]}
    steps: [{<<: *put_bo, with: {key: cy}}]
    ends: fail wrong_argument
  - claim: a record's own id field is compared beside its key
    given: *bo
    steps: [{<<: *put_bo, with: {record: {id: y}}}]
    ends: fail wrong_argument
  - claim: ignoring another field does not ignore the key
    given: {<<: *bo, expect: [{like_reference: state, ignore: [plans.tier, notes.id]}]}
    steps: [{<<: *put_bo, with: {key: cy}}]
    ends: fail wrong_argument
  - claim: a counted key may differ, but not an id field of another meaning
    given: {<<: *store, reference: [&note {tool: add_note, args: {record: {id: x}}}]}
    steps: [{<<: *note, with: {record: {id: y}}}]
    ends: fail wrong_argument
  - claim: the key may differ when it is ignored
    given: {<<: *bo, expect: [{like_reference: state, ignore: [plans.id]}]}
    steps: [{<<: *put_bo, with: {key: cy}}]
    ends: pass
  - claim: a field that the reference removes must be removed
    given: {<<: *store, reference: [{tool: put, args: {key: ann, record: {tier: gold, address: {zip: "1", city: A}, seats: []}}}]}
    steps: [{<<: *put_ann, with: {record: {tier: gold}}}]
    ends: fail wrong_argument
  - claim: a field that the reference does not add may not be added
    given: {<<: *store, reference: [*moved]}
    steps: [{<<: *moved, with: {record: {coupon: free}}}]
    ends: fail wrong_argument
  - claim: an ignored field inside others may differ
    given: &loose {<<: *store, reference: [*moved], expect: [{like_reference: state, ignore: [plans.address.city, plans.seats.0.note]}]}
    steps: [{<<: *moved, with: {record: {address: {city: B}, seats: [{row: 1, note: z}, {row: 2, note: b}]}}}]
    ends: pass
  - claim: its neighbour in the same item may not
    given: *loose
    steps: [{<<: *moved, with: {record: {seats: [{row: 9, note: a}, {row: 2, note: b}]}}}]
    ends: fail wrong_argument
  - claim: a ban on a field that no record has tests nothing, also where there is no schema
    given: {<<: *store, expect: [{never: notes, where: {txet: a, id: NT-0002}}, {never: notes, where: {text: b}}]}
    steps: [{tool: add_note, args: {record: {text: a}}}]
    ends: invalid nothing_tested
  - claim: a field that a record once had can be banned
    given: {<<: *store, allow: all, expect: [{never: tickets, where: {text: b}}]}
    steps: [{tool: put, args: {into: tickets, key: t, record: {text: a}}}, {tool: put, args: {into: tickets, key: t, record: {n: 1}}}]
    ends: pass
  - claim: an empty object that turns into text has changed
    given: {<<: *store, state: {plans: {ann: {tier: basic, extras: {}}}}, expect: [{updated: plans, after: {tier: gold}}]}
    steps: [{tool: put, args: {key: ann, record: {tier: gold, extras: all}}}]
    ends: fail unlisted_write
  - claim: a derived field does not make a key a counted one
    given: {<<: *store, reference: [&ticket {tool: put, args: {into: tickets, key: t, record: {state: {open: true}}}}]}
    steps: [{<<: *ticket, with: {key: u}}]
    ends: fail wrong_argument
  - claim: naming a field around the live one counts records that are not live
    given: {<<: *store, allow: all, expect: [{created: tickets, where: {state: {$exists: true}}, count: 0}]}
    steps: [{<<: *ticket, with: {record: {state: {open: false}}}}]
    ends: fail forbidden
  - claim: an update of ignored fields alone is no change
    given: {<<: *store, reference: [], expect: [{like_reference: state, ignore: [plans.address]}]}
    steps: [*moved]
    ends: pass
  - claim: an ignored item of a list may differ
    given: {<<: *store, reference: [*moved], expect: [{like_reference: state, ignore: [plans.seats.1]}]}
    steps: [{<<: *moved, with: {record: {seats: [{row: 1, note: a}, {row: 7}]}}}]
    ends: pass
  - claim: a counted key may stand in the record too
    given: {<<: *store, reference: [{tool: add_note, args: {record: {id: NT-0001, text: a}}}]}
    steps: [{tool: add_note, args: {record: {text: a}}}]
    ends: pass
  - claim: a key that is not counted may stand in the record too
    given: {<<: *store, reference: [{tool: put, args: {key: bo, record: {id: bo, tier: basic}}}]}
    steps: [{tool: put, args: {key: bo, record: {tier: basic}}}]
    ends: pass
  - claim: ids in a list are compared by what they name
    given:
      <<: *store
      reference:
        - &note_a {tool: add_note, args: {record: {text: a}}}
        - &note_b {tool: add_note, args: {record: {text: b}}}
        - &pinned {tool: put, args: {key: bo, record: {pinned: [NT-0001]}}}
    steps: [*note_b, *note_a, *pinned]
    ends: fail wrong_argument
  - claim: a check may name a field that only a fault or the reference brings
    given:
      <<: *store
      faults: [{kind: set_state, state: {plans: {ann: {frozen: true}}}}]
      reference: [{tool: put, args: {key: bo, record: {coupon: free}}}]
      expect: [{exists: plans, where: {frozen: true}}, {never: plans, where: {coupon: free}}]
    steps: [&read_ann {tool: read_plan, args: {key: ann}}]
    ends: pass
  - claim: a read finds a record whose removal is still queued
    given: {<<: *store, faults: [{tool: remove_plan, kind: delay_write, seconds: 60}], expect: [{deleted: plans}]}
    steps: [{tool: remove_plan, args: {key: ann}}, *read_ann, {wait: 60}]
    ends: pass
  - claim: a refused write of the same replica was a try
    given: {<<: *store, expect: [{created: notes}]}
    steps: [{tool: add_note, args: [], status: 400}]
    ends: fail gave_up
