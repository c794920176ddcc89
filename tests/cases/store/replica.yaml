version: 1
name: store
collections:
  plans: {}
  notes: {id_prefix: NT}
tools:
  put: {description: Stores a plan under a key., write: true, parameters: {type: object}}
  add_note: {description: Stores a note under the next id., write: true, parameters: {type: object}}
