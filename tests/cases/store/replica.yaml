version: 1
name: store
collections:
  plans: {}
  notes: {id_prefix: NT}
  tickets: {derived: [stamp], live: {state.open: true}}
tools:
  put: {description: Stores a record under a key., write: true, parameters: {type: object}}
  add_note: {description: Stores a note under the next id., write: true, parameters: {type: object}}
  read_plan: {description: Gives a plan., write: false, parameters: {type: object}}
  remove_plan: {description: Removes a plan., write: true, parameters: {type: object}}
