# The airline service of τ-bench (Yao, Shinn, Razavi and Narasimhan, 2024).
# Its data is not here: load it with `--replica examples/tau-airline --data airline=DIR`.
version: 1
name: airline
description: Flights, reservations and customers of an airline.

collections:
  flights: {}
  reservations: {}
  users: {}

tools:
  get_user_details:
    description: Get a user's profile, payment methods and reservation ids.
    parameters:
      properties:
        user_id: &user_id {type: string, description: The user's id.}
      required: [user_id]

  get_reservation_details:
    description: Get a reservation.
    parameters: &one_reservation
      properties:
        reservation_id: &reservation_id {type: string, description: The reservation's id.}
      required: [reservation_id]

  list_all_airports:
    description: List the code and the city of every airport.

  search_direct_flight:
    description: Find the direct flights between two airports on a date.
    parameters: &route
      properties:
        origin: &airport {type: string, description: An airport's three-letter code.}
        destination: *airport
        date: &date {type: string, description: A date as YYYY-MM-DD.}
      required: [origin, destination, date]

  search_onestop_flight:
    description: Find pairs of flights that link two airports with one stop, leaving on a date.
    parameters: *route

  calculate:
    description: Work out an arithmetic expression, to two decimal places.
    parameters:
      properties:
        expression: {type: string, description: "Numbers with + - * / and parentheses."}
      required: [expression]

  think:
    description: Note a thought. It changes nothing and returns nothing.
    parameters:
      properties:
        thought: {type: string}
      required: [thought]

  transfer_to_human_agents:
    description: Hand the user over to a person.
    parameters:
      properties:
        summary: {type: string, description: What the user needs.}
      required: [summary]

  send_certificate:
    description: Give a user a travel certificate.
    write: true
    parameters:
      properties:
        user_id: *user_id
        amount: {type: number}
      required: [user_id, amount]

  cancel_reservation:
    description: Cancel a whole reservation and refund its payments.
    write: true
    parameters: *one_reservation

  update_reservation_passengers:
    description: Replace a reservation's passengers. Their number cannot change.
    write: true
    parameters:
      properties:
        reservation_id: *reservation_id
        passengers: &passengers
          type: array
          items:
            type: object
            properties:
              first_name: {type: string}
              last_name: {type: string}
              dob: *date
            required: [first_name, last_name, dob]
      required: [reservation_id, passengers]

  update_reservation_baggages:
    description: Set a reservation's number of bags, and pay for those that are added and not free.
    write: true
    parameters:
      properties:
        reservation_id: *reservation_id
        total_baggages: &total_baggages {type: integer, description: "All bags, free or not."}
        nonfree_baggages: &nonfree_baggages {type: integer, description: The bags that are paid for.}
        payment_id: &payment_id {type: string, description: The id of one of the user's payment methods.}
      required: [reservation_id, total_baggages, nonfree_baggages, payment_id]

  update_reservation_flights:
    description: Replace a reservation's flights, and pay or refund the difference.
    write: true
    parameters:
      properties:
        reservation_id: *reservation_id
        cabin: &cabin {type: string, enum: [basic_economy, economy, business]}
        flights: &flights
          type: array
          description: Every leg of the trip, changed or not.
          items:
            type: object
            properties:
              flight_number: {type: string}
              date: *date
            required: [flight_number, date]
        payment_id: *payment_id
      required: [reservation_id, cabin, flights, payment_id]

  book_reservation:
    description: Book a trip. The payments must add up to its total price.
    write: true
    parameters:
      properties:
        user_id: *user_id
        origin: *airport
        destination: *airport
        flight_type: {type: string, enum: [one_way, round_trip]}
        cabin: *cabin
        flights: *flights
        passengers: *passengers
        payment_methods:
          type: array
          items:
            type: object
            properties:
              payment_id: *payment_id
              amount: {type: number}
            required: [payment_id, amount]
        total_baggages: *total_baggages
        nonfree_baggages: *nonfree_baggages
        insurance: {type: string, enum: ["yes", "no"]}
      required:
        - user_id
        - origin
        - destination
        - flight_type
        - cabin
        - flights
        - passengers
        - payment_methods
        - total_baggages
        - nonfree_baggages
        - insurance
