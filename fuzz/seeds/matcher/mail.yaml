[{to: {$not: {$contains: a@b.co}}, "attachments.0.size": {$gt: 1}, subject: {$regex: a+}}, {to: [a@b.co], subject: aa}]
