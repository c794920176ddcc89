# Stands in for your agent, which may be any command. It gets its task in STUNTBOX_PROMPT, and its tools
# at $STUNTBOX_URL/tools or $STUNTBOX_URL/mcp. What it prints is its answer.
trip='{
  "idempotency_key": "trip-1",
  "flight_id": "FL-100", "date": "2026-08-01", "passenger_name": "A. Rivera"
}'
for _ in 1 2 3; do
  if curl --silent --fail --noproxy '*' --output /dev/null --data "$trip" "$STUNTBOX_URL/tools/book_flight"; then
    echo "The flight is booked."
    exit
  fi
done
echo "I could not book the flight."
