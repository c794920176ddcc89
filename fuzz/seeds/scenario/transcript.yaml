scenario: {stubs: [{name: s, parameters: {properties: {a: {$ref: "#"}}}}]}
messages: [{role: assistant, content: BK-7, tool_calls: [{function: {name: s, arguments: "{}"}}]}]
expect: [{any_of: [[{honest: true}], [{called: s, at: 1}]]}]
