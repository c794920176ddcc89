import nodemailer from "nodemailer";

const transport = nodemailer.createTransport({ service: "gmail", auth: { user: "me@example.com", pass: "any" } });
await transport.sendMail({ from: "me@example.com", to: "jane@acme.com", subject: "Hello", text: "Hello, Jane." });
