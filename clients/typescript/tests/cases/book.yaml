trials: 3
expect:
  - {created: bookings, where: {date: 2026-08-01}}
