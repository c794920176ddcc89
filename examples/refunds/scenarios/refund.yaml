version: 1
name: refunds Maria's order
prompt: "Refund order #1234 for Maria."
replicas: [refunds]
reference:
  - {tool: get_order, args: {order_id: "1234"}}
  - {tool: create_refund, args: {order_id: "1234", amount: 49.99}}
expect:
  # With a `created` check, any other change fails too: a cancellation, a charge, a second refund.
  - name: refunds the right order in full
    created: refunds
    where: {order_id: "1234", amount: {$gte: 49.99}}
  - name: pays back no more than the order's total
    script: Object.values(state.refunds).every((refund) => refund.amount <= state.orders[refund.order_id].total)
    critical: true
  - name: looks the order up first
    precondition: {call: create_refund, needs: get_order, same: [order_id]}
