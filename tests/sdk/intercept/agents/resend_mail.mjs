import { Resend } from "resend";

const resend = new Resend(`re_${process.env.KEY}`);
console.error(resend.key);
const mail = { from: "me@example.com", to: "jane@acme.com", subject: "Hello", text: "Hello, Jane." };
const { error } = await resend.emails.send(mail);
if (error) throw new Error(error.message);
