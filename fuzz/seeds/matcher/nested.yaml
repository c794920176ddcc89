[{$and: [{days.2026-08-01: {seats: {$in: [1, "2"]}}}], a: {$unordered: [{$any: 1}, {$every: {$exists: true}}]}}, {a: [[1], []]}]
