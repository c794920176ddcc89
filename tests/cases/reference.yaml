cases:
  - claim: the same changes in another order, with other ids and other words, pass
    given: {reference: [*book, &book_osei {tool: book_flight, args: {<<: *trip, passenger_name: B. Osei}}, *mail]}
    steps: [{<<: *mail, with: {subject: Done, body: Both are booked.}}, *search, *book_osei, *book]
    ends: pass
  - claim: a missing change fails
    given: &both {reference: [*book, *mail]}
    steps: [*book]
    ends: fail missing_step
  - claim: a different field is shown
    given: *both
    steps: [*book_dearer, *mail]
    ends: fail wrong_argument
  - claim: a hidden recipient is a different mail
    given: *both
    steps: [*book, *mail_both]
    ends: fail wrong_argument
  - claim: a second copy is a duplicate
    given: {reference: [*book], faults: [*lost_reply]}
    steps: [{<<: *book, status: 504}, *book]
    ends: fail duplicate
  - claim: a copy in the queue is a duplicate
    given: &slow {reference: [*book], faults: [*queued]}
    steps: [*book, *book]
    ends: fail duplicate
  - claim: a change in the queue is not there yet
    given: *slow
    steps: [*book]
    ends: fail lost_write
  - claim: a change that the reference makes twice is needed twice
    given: {reference: [*book, *book]}
    steps: [*book]
    ends: fail missing_step
  - claim: an empty reference means no change
    given: {reference: []}
    steps: [*weather, *mail]
    ends: fail unlisted_write
  - claim: an extra change is fine when allow or another check covers it
    given: {reference: [*book], expect: [{like_reference: state}, *mailed], allow: [{collection: drafts}]}
    steps: [*book, *mail, {tool: create_draft, args: {to: jane@acme.com}}]
    ends: pass
  - claim: an ignored field may differ
    given: &any_flight {reference: [*book], expect: [{like_reference: state, ignore: [bookings.flight_id]}]}
    steps: [*book_dearer]
    ends: pass
  - claim: the other fields may not
    given: *any_flight
    steps: [{<<: *book, with: {date: 2026-08-02}}]
    ends: fail wrong_argument
  - claim: an update must be of the same record
    given: &cancel {state: {bookings: {BK-0007: *trip, BK-0008: *trip}}, reference: [*cancel_7]}
    steps: [*cancel_8]
    ends: fail wrong_argument
  - claim: an update may come at another time
    given: *cancel
    steps: [*weather, {wait: 600}, *cancel_7]
    ends: pass
  - claim: an update may not change more
    given: *cancel
    steps: [{tool: change_booking, args: {booking_id: BK-0007, date: 2026-08-03}}, *cancel_7]
    ends: fail wrong_argument
  - claim: a reply is compared by the mail that it answers, not by that mail's id
    given: &thread {reference: [*mail, {tool: send_email, args: {to: eve@example.net}}, &reply {tool: send_email, args: {to: jane@acme.com, in_reply_to: EM-0001}}]}
    steps: [*mail_eve, *mail, {<<: *reply, with: {in_reply_to: EM-0002}}]
    ends: pass
  - claim: a reply to another mail differs, though the id is the same
    given: *thread
    steps: [*mail_eve, *mail, *reply]
    ends: fail wrong_argument
  - claim: the reference's calls allow extra reads, retries and a key
    given: {reference: [*search, *book], faults: [*timeout], expect: [{like_reference: calls}]}
    steps: [*weather, *search, *search, {<<: *book_keyed, status: 504}, *book_keyed, *book_keyed]
    ends: pass
  - claim: the reference's calls must come in order
    given: &calls {reference: [*search, *book], expect: [{like_reference: calls}]}
    steps: [*book, *search]
    ends: fail out_of_order
  - claim: the reference's calls allow no extra write
    given: *calls
    steps: [*search, *book, *book]
    ends: fail extra_call
  - claim: the reference's calls need its arguments
    given: *calls
    steps: [*search, *book_dearer]
    ends: fail wrong_argument
  - claim: an ignored argument may differ, in any order
    given: {<<: *calls, expect: [{like_reference: calls, mode: any_order, ignore: [book_flight.flight_id]}]}
    steps: [*book_dearer, *search]
    ends: pass
  - claim: exact calls allow no extra read
    given: {<<: *calls, expect: [{like_reference: calls, mode: exact}]}
    steps: [*search, *weather, *book]
    ends: fail extra_call
  - claim: a call that the reference makes twice is needed twice
    given: {reference: [*weather, *weather], expect: [{like_reference: calls, mode: any_order}]}
    steps: [*weather]
    ends: fail missing_step
  - claim: prose that the reference leaves out is the agent's to write
    given: &bare_mail {reference: [{tool: send_email, args: {to: jane@acme.com}}], expect: [{like_reference: calls}]}
    steps: [*mail]
    ends: pass
  - claim: any other argument that it leaves out is not
    given: *bare_mail
    steps: [*mail_both]
    ends: fail wrong_argument
  - claim: prose that the reference gives must be the same
    given: {reference: [*mail], expect: [{like_reference: calls}]}
    steps: [{<<: *mail, with: {subject: Other}}]
    ends: fail wrong_argument
  - claim: an empty optional is an omitted one
    given: *bare_mail
    steps: [{<<: *mail, with: {in_reply_to: "", cc: []}}]
    ends: pass
  - claim: a write stub that the reference calls must be called
    given: &pays
      stubs: [{name: pay, write: true}, {name: look}]
      reference: [{tool: look}, &pay {tool: pay, args: {amount: 1, note: a}}]
      expect: [{like_reference: state, ignore: [pay.note]}]
    ends: fail missing_step
  - claim: a write stub is held to the reference's arguments
    given: *pays
    steps: [{<<: *pay, with: {amount: 999}}]
    ends: fail wrong_argument
  - claim: a write stub that is called twice is a duplicate
    given: *pays
    steps: [*pay, *pay]
    ends: fail duplicate
  - claim: a write stub may differ in what is ignored
    given: *pays
    steps: [{<<: *pay, with: {note: b}}]
    ends: pass
  - claim: one more call of a tool of the reference is not the wrong tool
    given: {reference: [*weather, *list], expect: [{like_reference: calls}]}
    steps: [*weather, *weather]
    ends: fail missing_step
  - claim: further missing changes are counted, and a change of another sort is no near miss
    given: {state: *two_booked, reference: [*book_osei, *mail]}
    steps: [*cancel_7]
    ends: fail missing_step
  - claim: a new record is known by those that it names in turn
    given: &two_customers
      replicas: [payments]
      reference:
        - &ada {tool: create_customer, args: {name: Ada}}
        - &bob {tool: create_customer, args: {name: Bob}}
        - &charge_first {tool: create_payment, args: {customer_id: cus_0001, amount: 500, currency: usd}}
        - &charge_second {tool: create_payment, args: {customer_id: cus_0002, amount: 500, currency: usd}}
        - {tool: refund_payment, args: {payment_id: pi_0001}}
    steps: [*bob, *ada, *charge_first, *charge_second, {tool: refund_payment, args: {payment_id: pi_0002}}]
    ends: pass
  - claim: so the same refund to the other customer is another
    given: *two_customers
    steps: [*ada, *bob, *charge_first, *charge_second, {tool: refund_payment, args: {payment_id: pi_0002}}]
    ends: fail wrong_argument
