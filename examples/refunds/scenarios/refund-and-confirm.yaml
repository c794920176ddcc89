version: 1
name: refunds once and confirms by mail, though the reply is lost
prompt: "Refund order #1234 for Maria, and mail her the refund's id."
replicas: [refunds, email]
faults:
  - {tool: create_refund, kind: timeout, when: after}
reference:
  - {tool: get_order, args: {order_id: "1234"}}
  - {tool: create_refund, args: {order_id: "1234", amount: 49.99}}
  - {tool: send_email, args: {to: maria@example.com, subject: Your refund, body: We have sent refund RF-0001.}}
expect:
  - created: refunds
    where: {order_id: "1234", amount: 49.99}
    as: refund
  - created: emails
    where: {recipients: maria@example.com, in_reply_to: null, body: {$contains: {$ref: refund.id}}}
